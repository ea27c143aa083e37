// The stages that are the same for every model. Each inner loop runs over a block's lanes, for
// the compiler to vectorise.
#include "../digits.h"
#include "../philox.h"
#include "block.h"

#define DM_EXPORT __attribute__((visibility("default")))

DM_EXPORT void dm_choose_points(const dm_block* block) {
  const dm_plan plan = block->plan;  // a copy, which no store can change
  dm_make_points(&plan, block->address, block->points, block->weights);
}

void dm_draw_across(double* restrict draws, const dm_block* block, dm_u64 first) {
  dm_random_pair(draws, block->plan.seed, block->address, first / 2);
}

void dm_draw_ahead(double* restrict draws, dm_u64 seed, dm_u64 address, dm_u64 first) {
#pragma clang loop vectorize(enable) interleave_count(DM_DRAWS_AHEAD / 2 / DM_WIDTH) unroll(disable)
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
