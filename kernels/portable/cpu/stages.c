// The stages that are the same for every model. Each inner loop runs over a block's lanes, for
// the compiler to vectorise.
#include "../digits.h"
#include "../philox.h"
#include "block.h"

#define DM_EXPORT __attribute__((visibility("default")))

static void dm_random_pair(double* restrict first, double* restrict second, dm_u64 seed,
                           dm_u64 address, dm_u64 number) {
#pragma clang loop vectorize(enable) interleave_count(4) unroll(disable)
  for (dm_u64 lane = 0; lane < DM_LANES; lane++) {
    const dm_block128 bits = dm_philox(seed, address | lane, number);
    first[lane] = dm_open_unit(bits.low);
    second[lane] = dm_open_unit(bits.high);
  }
}

typedef double dm_two __attribute__((vector_size(16), aligned(8)));
typedef double dm_four __attribute__((vector_size(32), aligned(8)));

static void dm_map_axis(double* restrict points, double* restrict weights,
                        const dm_map_bin* restrict map, double bins) {
  dm_u32 index[DM_LANES];
  for (int lane = 0; lane < DM_LANES; lane++) index[lane] = (dm_u32)(int)(points[lane] * bins);
    // Loading each bin whole and shuffling beats a gather of each half, which is slow on many CPUs.
#pragma clang loop vectorize(disable) unroll_count(2)
  for (int lane = 0; lane < DM_LANES; lane += 4) {
    const dm_two* pairs = (const dm_two*)map;
    const dm_u32* at = index + lane;
    const dm_four even = __builtin_shufflevector(pairs[at[0]], pairs[at[2]], 0, 1, 2, 3);
    const dm_four odd = __builtin_shufflevector(pairs[at[1]], pairs[at[3]], 0, 1, 2, 3);
    const dm_four intercepts = __builtin_shufflevector(even, odd, 0, 4, 2, 6);
    const dm_four slopes = __builtin_shufflevector(even, odd, 1, 5, 3, 7);
    *(dm_four*)(points + lane) = intercepts + slopes * *(dm_four*)(points + lane);
    *(dm_four*)(weights + lane) *= slopes;
  }
  for (int lane = 0; lane < DM_LANES; lane++) points[lane] = dm_inside_unit(points[lane]);
}

DM_EXPORT void dm_choose_points(const dm_block* block) {
  for (int lane = 0; lane < DM_LANES; lane++) block->weights[lane] = 1;
  // `points` has room for an even number of axes.
  for (int axis = 0; axis < block->axes; axis += 2) {
    double* points = block->points + axis * DM_LANES;
    dm_random_pair(points, points + DM_LANES, block->seed, block->address,
                   DM_FIRST_AXIS_BLOCK + (dm_u64)axis / 2);
  }
  if (block->map_bins == 0) return;
  for (int axis = 0; axis < block->axes; axis++) {
    dm_map_axis(block->points + axis * DM_LANES, block->weights,
                block->map + axis * block->map_bins, block->map_bins);
  }
}

void dm_draw_ahead(double* restrict draws, dm_u64 seed, dm_u64 address, dm_u64 first) {
#pragma clang loop vectorize(enable) interleave_count(2) unroll(disable)
  for (dm_u64 pair = 0; pair < DM_DRAWS_AHEAD / 2; pair++) {
    const dm_block128 bits = dm_philox(seed, address, first / 2 + pair);
    draws[2 * pair] = dm_open_unit(bits.low);
    draws[2 * pair + 1] = dm_open_unit(bits.high);
  }
}

static dm_block_sum dm_sum_lanes(const double* restrict values, const double* restrict weights,
                                 int count) {
  double terms[DM_LANES];
  dm_block_sum sum = {0, 0, 0, 0};
#pragma clang loop vectorize(enable) interleave_count(2) unroll(disable)
  for (int lane = 0; lane < count; lane++) {
    terms[lane] = dm_weighted(values[lane], weights[lane]);
    const dm_i64 magnitude = dm_magnitude(terms[lane]);
    sum.magnitude = magnitude > sum.magnitude ? magnitude : sum.magnitude;
  }
  const int top_place = dm_top_place(sum.magnitude);
  // This lets the compiler reorder the additions. They are exact, so it changes nothing.
#pragma clang loop vectorize(enable) interleave_count(2) unroll(disable)
  for (int lane = 0; lane < count; lane++) {
    const dm_digits digits = dm_digits_from(terms[lane], top_place);
    sum.high += digits.high;
    sum.middle += digits.middle;
    sum.low += digits.low;
  }
  return sum;
}

DM_EXPORT void dm_sum_outputs(const dm_block* block, int begin, int end, dm_block_sum* sums) {
  for (int output = 0; output < block->outputs; output++) {
    sums[output] = dm_sum_lanes(block->values + output * DM_LANES + begin, block->weights + begin,
                                end - begin);
  }
}
