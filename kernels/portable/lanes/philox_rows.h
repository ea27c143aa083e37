// dm_philox for many lanes, with each word in 32 bits. That halves the registers, so twice as many
// vectors can be under way, and it takes half the time of a vectorised dm_philox.
#ifndef DM_LANES_PHILOX_ROWS_H
#define DM_LANES_PHILOX_ROWS_H

#include "../philox.h"
#include "lanes.h"

#define DM_WORDS (2 * DM_WIDTH)
typedef dm_u32 dm_words __attribute__((ext_vector_type(DM_WORDS)));
typedef dm_u64 dm_products __attribute__((ext_vector_type(DM_WIDTH)));
typedef dm_u32 dm_word_pairs __attribute__((ext_vector_type(2 * DM_WORDS)));

// One instruction takes the high halves of the even and the odd words' products, and one the low
// halves. Both swap the middle two of every four words. So `a` and `b` are kept in that order, and
// `c` and `d` in the plain one: each round makes the one pair from the other.
#if DM_WIDTH == 8
#define DM_EACH_FOUR(X, n) X(0, n), X(4, n), X(8, n), X(12, n)
#elif DM_WIDTH == 4
#define DM_EACH_FOUR(X, n) X(0, n), X(4, n)
#else
#define DM_EACH_FOUR(X, n) X(0, n)
#endif
#define DM_HALVES_OF_FOUR(at, half) \
  at + half, at + 2 + half, DM_WORDS + at + half, DM_WORDS + at + 2 + half
#define DM_SWAPPED_FOUR(at, unused) at, at + 2, at + 1, at + 3
#define DM_HALVES(even, odd, half) \
  __builtin_shufflevector(even, odd, DM_EACH_FOUR(DM_HALVES_OF_FOUR, half))
#define DM_SWAPPED(words) __builtin_shufflevector(words, words, DM_EACH_FOUR(DM_SWAPPED_FOUR, 0))

typedef struct {
  dm_words high, low;
} dm_halves;

DM_INLINE dm_halves dm_multiply_words(dm_words words, dm_u64 factor) {
  const dm_words even = (dm_words)(((dm_products)words & 0xffffffffu) * factor);
  const dm_words odd = (dm_words)(((dm_products)words >> 32) * factor);
  return (dm_halves){DM_HALVES(even, odd, 1), DM_HALVES(even, odd, 0)};
}

// dm_open_unit of each pair of words.
DM_INLINE void dm_store_units(double* units, dm_words low, dm_words high) {
  typedef dm_u64 dm_all_bits __attribute__((ext_vector_type(DM_WORDS)));
  typedef double dm_all_units __attribute__((ext_vector_type(DM_WORDS), aligned(16)));
  dm_word_pairs pairs;
  pairs.even = low;
  pairs.odd = high;
  *(dm_all_units*)units = (dm_all_units)((dm_all_bits)pairs >> 12 | dm_bits(1.0)) - (1 - 0x1p-53);
}

// The two draws of each block, for `vectors` times DM_WORDS samples. `vectors` is a constant up
// to 4.
DM_INLINE void dm_philox_rows(int vectors, const dm_lanes* lanes, const dm_u32* samples,
                              const dm_u32* blocks, double* firsts, double* seconds) {
  const dm_strip* strip = lanes->strip;
  dm_words a[4], b[4], c[4], d[4];
#pragma clang loop unroll(full)
  for (int i = 0; i < vectors; i++) {
    // A strip's addresses share their high half.
    a[i] = DM_SWAPPED(((const dm_words*)samples)[i]) + (dm_u32)strip->address;
    b[i] = (dm_u32)(strip->address >> 32);
    c[i] = ((const dm_words*)blocks)[i];
    d[i] = 0;
  }
#pragma clang loop unroll(full)
  for (dm_u32 round = 0; round < 10; round++) {
#pragma clang loop unroll(full)
    for (int i = 0; i < vectors; i++) {
      const dm_halves from_a = dm_multiply_words(a[i], DM_PHILOX_FACTOR_A);
      const dm_halves from_c = dm_multiply_words(c[i], DM_PHILOX_FACTOR_C);
      a[i] = from_c.high ^ (b[i] ^ lanes->keys[round][0]);
      b[i] = from_c.low;
      c[i] = from_a.high ^ (d[i] ^ lanes->keys[round][1]);
      d[i] = from_a.low;
    }
  }
#pragma clang loop unroll(full)
  for (int i = 0; i < vectors; i++) {
    dm_store_units(firsts + i * DM_WORDS, DM_SWAPPED(a[i]), DM_SWAPPED(b[i]));
    dm_store_units(seconds + i * DM_WORDS, c[i], d[i]);
  }
}

#endif
