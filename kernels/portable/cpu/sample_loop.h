// The loop over a block's samples. It is the only loop in this file, so that what clang remarks
// about the file tells whether the model was vectorised.

static __attribute__((noinline)) void dm_evaluate_lanes(
    const dm_block* block, int begin, int end, const double* restrict data,
    const double* restrict parameters, const double* restrict points,
    const double* restrict weights, double* restrict values, int* restrict tally_slots,
    double* restrict tally_values) {
  dm_draws draws DM_UNINITIALISED;
  draws.uniform_rows = draws.normal_row_bits = 0;
  const dm_u64 seed = block->plan.seed, address = block->address;
#pragma clang loop unroll(disable)
  for (dm_i64 lane = begin; lane < end; lane++) {
    const dm_state state = {.block = block,
                            .data = data,
                            .seed = seed,
                            .address = address + (dm_u64)lane,
                            .lane = (int)lane,
                            .weight = weights[lane],
                            .draws = &draws};
    dm_evaluate_sample(state, lane, parameters, points, values, tally_slots, tally_values);
  }
}
