// What a model's lap, the loop around it and the functions that it calls agree on. A row has a
// value for each lane, and a mask has a bit for each. docs/internals/lanes.md has the whole
// picture.
#ifndef DM_LANES_LANES_H
#define DM_LANES_LANES_H

#include "../cpu/block.h"

// A row's width is a multiple of this, and so of the lanes that a lap takes at a time.
#define DM_GROUP (DM_WIDTH == 8 ? 16 : 8)

#define DM_PRAGMA(text) _Pragma(#text)
#define DM_VECTORISE(width) \
  DM_PRAGMA(clang loop vectorize(assume_safety) vectorize_width(width) interleave_count(2))
#define DM_EACH_LANE_UP_TO(width) \
  DM_VECTORISE(DM_WIDTH)          \
  for (dm_u64 lane = 0, end = ((width) + DM_GROUP - 1) & -DM_GROUP; lane < end; lane++)

#define DM_EACH_LANE_IN(mask) \
  for (dm_u64 left = (mask), lane; left && (lane = __builtin_ctzl(left), 1); left &= left - 1)

// A vector tests its lanes' bits of a mask with one instruction, given these.
extern const dm_u64 dm_lane_bits[DM_LANES] __attribute__((visibility("hidden"), aligned(64)));

// With so few lanes in a mask, it pays to move them together before any heavy work.
#define DM_FEW 16
#define DM_IS_SPARSE(mask, width) (__builtin_popcountl(mask) <= DM_FEW && (width) > 8 * DM_WIDTH)

// The tallies of one slot that have not been handed on. Slots share these if there are many.
typedef struct {
  dm_block_sum sum;
  int slot, top_place;
} dm_bin;

#define DM_MOST_BINS 4096

typedef struct {
  // Each lane's sample in the strip and its next block of the generator, and up to three draws that
  // it has made but not used.
  _Alignas(64) dm_u32 samples[DM_LANES], blocks[DM_LANES];
  double third_last[DM_LANES], second_last[DM_LANES], last[DM_LANES];
  // The two bits of how many those are.
  dm_u64 has_one, has_two;

  // The lanes that have a sample, all below `width`.
  dm_u64 running;
  long width;
  const dm_strip* strip;
  // The generator's two keys for each of its rounds.
  dm_u32 keys[10][2];

  // Their count is a power of two, and they hold at most `tallies` terms.
  dm_bin* bins;
  int bin_count, tallies;
  // Of each lane's sample.
  dm_u32 tallies_done[DM_LANES];
} dm_lanes;

extern const struct {
  int wide_rows, narrow_rows, slots, loops;
  // The first of their wide rows; 0 if the model does not use them.
  int point, outputs;
} dm_lap_layout;

// Takes the lanes in `waiting[0]` from the model's start, and the others from the heads of their
// loops, until they end or wait again. Returns 0 if a sample has failed.
int dm_lap(dm_lanes* lanes, long width, void* wide_rows, void* narrow_rows, dm_u64* slots,
           dm_u64* waiting, const double* parameters, const double* data);

#endif
