// Mathematical constants.
// Written by scripts/fit_math.py; change that, not this.
#ifndef DM_MATH_CONSTANTS_H
#define DM_MATH_CONSTANTS_H

// A name that ends in _LOW is what rounding took from the name without it.
#define DM_PI (3.141592653589793)
#define DM_PI_LOW (1.2246467991473532e-16)
#define DM_PI_LOWEST (-2.9947698097183397e-33)
#define DM_LN2 (0.6931471805599453)
#define DM_LN2_LOW (2.3190468138462996e-17)
#define DM_LOG2_E (1.4426950408889634)
#define DM_LOG2_E_LOW (2.0355273740931033e-17)
#define DM_LOG10_E (0.4342944819032518)
#define DM_LOG10_E_LOW (1.098319650216765e-17)
#define DM_TWELFTH (0.08333333333333333)
#define DM_TWELFTH_LOW (4.625929269271485e-18)
#define DM_SQRT_HALF (0.7071067811865476)
#define DM_QUANTILE_SHIFT (8.0)

// ln 2 cut to 42 bits, so that its product with an exponent is exact.
#define DM_LN2_SHORT (0.6931471805598903)
#define DM_LN2_SHORT_LOW (5.497923018708371e-14)

// The bits of 2^-52 / (2 pi) after the point.
#define DM_TURN_WORD_0 0x000000000000028bUL
#define DM_TURN_WORD_1 0xe60db9391054a7f0UL
#define DM_TURN_WORD_2 0x9d5f47d4d377036dUL
#define DM_TURN_WORD_3 0x8a5664f10e4107f9UL
#define DM_TURN_WORD_4 0x458eaf7aef1586dcUL
#define DM_TURN_WORD_5 0x91b8e909374b8019UL
#define DM_TURN_WORD_6 0x24bba827464873f8UL
#define DM_TURN_WORD_7 0x77ac72c4a69cfba2UL
#define DM_TURN_WORD_8 0x08d7d4baed1213a6UL
#define DM_TURN_WORD_9 0x71c09ad17df904e6UL
#define DM_TURN_WORD_10 0x4758e60d4ce7d272UL
#define DM_TURN_WORD_11 0x117e2ef7e4a0ec7fUL
#define DM_TURN_WORD_12 0xe25fff7816603fbcUL
#define DM_TURN_WORD_13 0xbc462d6829b47db4UL
#define DM_TURN_WORD_14 0xd9fb3c9f2c26dd3dUL
#define DM_TURN_WORD_15 0x18fd9a797fa8b5d4UL
#define DM_TURN_WORD_16 0x9eeb1faf97c5ecf4UL
#define DM_TURN_WORD_17 0x1ce7de294a4ba9afUL
#define DM_TURN_WORD_18 0xed7ec47e35742158UL

#endif
