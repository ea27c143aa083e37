// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): randomness as a pure function of a key and
// a counter, so that any device can compute any sample.
#ifndef DM_PHILOX_H
#define DM_PHILOX_H

#include "port.h"

// Two words in each half, the first of them in the low bits.
typedef struct {
  dm_u64 low, high;
} dm_block128;

// The counter's low half is a sample's address, and its high half numbers that sample's blocks.
// A model's own draws count up from 0, the sampler's coordinates from here.
#define DM_FIRST_AXIS_BLOCK ((dm_u64)1 << 63)

// On a CPU each word sits in 64 bits, whose upper half is ignored: vector units multiply that way.
#ifdef __OPENCL_VERSION__
typedef dm_u32 dm_philox_word;
#else
typedef dm_u64 dm_philox_word;
#endif

#define DM_PHILOX_FACTOR_A 0xd2511f53u
#define DM_PHILOX_FACTOR_C 0xcd9e8d57u
#define DM_PHILOX_KEY_STEP_A 0x9e3779b9u
#define DM_PHILOX_KEY_STEP_C 0xbb67ae85u

DM_INLINE dm_block128 dm_philox(dm_u64 key, dm_u64 counter_low, dm_u64 counter_high) {
  const dm_u64 word = 0xffffffffu;
  dm_philox_word a = counter_low, b = counter_low >> 32, c = counter_high, d = counter_high >> 32;
  dm_philox_word key_a = key, key_c = key >> 32;
#if defined __clang__ || defined __OPENCL_VERSION__
#pragma unroll
#endif
  for (int round = 0; round < 10; round++) {
    const dm_u64 from_a = (a & word) * DM_PHILOX_FACTOR_A, from_c = (c & word) * DM_PHILOX_FACTOR_C;
    a = (from_c >> 32) ^ (b ^ key_a);
    b = from_c;
    c = (from_a >> 32) ^ (d ^ key_c);
    d = from_a;
    key_a += DM_PHILOX_KEY_STEP_A;
    key_c += DM_PHILOX_KEY_STEP_C;
  }
  const dm_block128 block = {(a & word) | (dm_u64)b << 32, (c & word) | (dm_u64)d << 32};
  return block;
}

// The middle of one of 2^52 equal cells of (0, 1), chosen by the top bits: never 0 or 1.
DM_INLINE double dm_open_unit(dm_u64 bits) {
  return dm_from_bits((bits >> 12) | ((dm_u64)0x3ff << 52)) - (1 - 0x1p-53);
}

#endif
