// What a model's sweep, the loop around it and the functions that it calls agree on. A row has a
// value for each lane, and a mask has a bit for each. docs/internals/lanes.md has the whole
// picture.
#ifndef DM_LANES_LANES_H
#define DM_LANES_LANES_H

#include "../cpu/block.h"

// Rows are computed in groups of this many lanes: several vectors, whose work can overlap.
#if defined __AVX512F__
#define DM_GROUP 16
#else
#define DM_GROUP 8
#endif

#define DM_PRAGMA(text) _Pragma(#text)
#define DM_VECTORISE(width, count) \
  DM_PRAGMA(clang loop vectorize(assume_safety) vectorize_width(width) interleave_count(count))
#define DM_EACH_LANE_UP_TO(width)                          \
  for (long group = 0; group < (width); group += DM_GROUP) \
  DM_VECTORISE(DM_WIDTH, DM_GROUP / DM_WIDTH)              \
  for (long lane = group; lane < group + DM_GROUP; lane++)

#define DM_EACH_LANE_IN(mask) \
  for (dm_u64 left = (mask), lane; left && (lane = __builtin_ctzl(left), 1); left &= left - 1)

#define DM_FOUR_BITS(first) 1ul << first, 2ul << first, 4ul << first, 8ul << first
#define DM_16_BITS(first) \
  DM_FOUR_BITS(first), DM_FOUR_BITS(first + 4), DM_FOUR_BITS(first + 8), DM_FOUR_BITS(first + 12)
// A vector tests its lanes' bits of a mask with one instruction, given these.
static const _Alignas(64) dm_u64 dm_lane_bits[DM_LANES] = {DM_16_BITS(0), DM_16_BITS(16),
                                                           DM_16_BITS(32), DM_16_BITS(48)};

// With so few lanes in a mask, it pays to move them together before any heavy work.
#define DM_IS_SPARSE(mask, width) (__builtin_popcountl(mask) <= (width) / 4 && (width) > DM_GROUP)

typedef struct {
  // Each lane's place in the generator, and up to three draws that it has made but not used.
  _Alignas(64) dm_u64 addresses[DM_LANES], blocks[DM_LANES];
  double third_last[DM_LANES], second_last[DM_LANES], last[DM_LANES];
  // The two bits of how many those are.
  dm_u64 has_one, has_two;

  // The lanes that have a sample, all below `width`, and which of the span's each has.
  dm_u64 running;
  long width;
  int samples[DM_LANES];
  const dm_span* span;
} dm_lanes;

extern const struct {
  int wide_rows, narrow_rows, slots, loops;
  // The first of their wide rows; 0 if the model does not use them.
  int point, outputs;
} dm_sweep_layout;

// Takes the lanes in `waiting[0]` from the model's start, and the others from the heads of their
// loops, until they end or wait again. Returns 0 if a sample has failed.
int dm_sweep(dm_lanes* lanes, long width, void* wide_rows, void* narrow_rows, dm_u64* slots,
             dm_u64* waiting, const double* parameters, const double* data);

#endif
