// Scrambled Sobol points. The low half of an address is a point's index, and the high half picks
// the scramble. Digits are kept in reverse, first digit lowest, until the very end.
#ifndef DM_SOBOL_H
#define DM_SOBOL_H

#include "philox.h"

// Where the scrambles' keys lie among the generator's blocks.
#define DM_FIRST_SCRAMBLE_BLOCK ((dm_u64)3 << 62)

typedef struct {
  // A point is the exclusive or of one entry for each six bits of its index.
  dm_u32 parts[6][64];
} dm_sobol_axis;

typedef struct {
  dm_u32 factors[2], shifts[2], filler;
} dm_scramble;

// Owen's scramble, by a hash in which each digit depends on those before it alone. The last factor
// and shift give any two points just the distribution that Owen's gives them, and so the same
// variance. With those alone, the errors would be far from normal, and their estimates too small.
DM_INLINE dm_u32 dm_scrambled(dm_u32 digits, dm_scramble keys) {
  digits ^= digits * 0x9e3779bau;
  digits = digits * keys.factors[0] + keys.shifts[0];
  digits ^= digits * 0x6a09e666u;
  digits ^= digits * 0xbb67ae86u;
  return digits * keys.factors[1] + keys.shifts[1];
}

DM_INLINE dm_u32 dm_reversed(dm_u32 bits) {
  bits = (bits >> 1 & 0x55555555u) | (bits & 0x55555555u) << 1;
  bits = (bits >> 2 & 0x33333333u) | (bits & 0x33333333u) << 2;
  bits = (bits >> 4 & 0x0f0f0f0fu) | (bits & 0x0f0f0f0fu) << 4;
  bits = (bits >> 8 & 0x00ff00ffu) | (bits & 0x00ff00ffu) << 8;
  return bits >> 16 | bits << 16;
}

// Random digits after the first 32 let a point reach as far into a tail as any other.
DM_INLINE double dm_sobol_unit(dm_u32 digits, dm_scramble keys) {
  const dm_u32 first = dm_reversed(dm_scrambled(digits, keys));
  const dm_u32 rest = first * 0x9e3779b9u + keys.filler;
  return dm_open_unit((dm_u64)first << 32 | rest);
}

#endif
