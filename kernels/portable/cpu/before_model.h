// What a model calls on a CPU. The generated sizes come before this file, and the model after it.
#include "../digits.h"
#include "../philox.h"
#include "../standard.h"
#include "block.h"
#include "normals.h"

// Draws that are made before they are asked for.
typedef struct {
  // [draw][lane], each row made when the first lane needs it.
  double first_uniforms[DM_FIRST_DRAWS * DM_LANES], first_normals[DM_FIRST_DRAWS * DM_LANES];
  // The running sample's.
  double later_uniforms[DM_DRAWS_AHEAD], later_normals[DM_DRAWS_AHEAD];
  dm_u64 uniform_rows, normal_row_bits;
} __attribute__((aligned(64))) dm_draws;

typedef struct dm_state {
  const dm_block* block;
  const double* data;
  dm_u64 seed, address;
  int lane;
  double weight;

  dm_draws* draws;
  // Later draws before `uniforms_end` or `normals_end` are made already.
  dm_u64 drawn, uniforms_end, normals_end;
  dm_u64 tallies;
  // One more than the number of the first fail_sample that was called, or 0.
  int failure;

  // Each histogram's latest tally waits here, so that a model with one tally for each makes no
  // call, and can still be vectorised.
  int waiting_slot[DM_HISTOGRAMS + 1];
  double waiting_value[DM_HISTOGRAMS + 1];
} dm_state;

#define DM_ALWAYS_INLINE static inline __attribute__((always_inline))

// A model whose loops unroll is vectorised across samples, generator and all.
#ifdef DM_ONE_SAMPLE_AT_A_TIME
#define DM_IS_DRAWN_IN_PLACE(number) 0
#else
#define DM_IS_DRAWN_IN_PLACE(number) __builtin_constant_p(number)
#endif

static __attribute__((noinline)) void dm_add_uniform_rows(dm_draws* draws, const dm_block* block,
                                                          dm_u64 last) {
  for (; draws->uniform_rows <= last; draws->uniform_rows += 2) {
    dm_draw_across(draws->first_uniforms + draws->uniform_rows * DM_LANES, block,
                   draws->uniform_rows);
  }
}

DM_ALWAYS_INLINE double dm_draw(dm_state* state, dm_u64 number) {
  if (DM_IS_DRAWN_IN_PLACE(number)) {
    const dm_block128 bits = dm_philox(state->seed, state->address, number / 2);
    return dm_open_unit(number % 2 ? bits.high : bits.low);
  }
  dm_draws* draws = state->draws;
  if (DM_RARELY(number >= draws->uniform_rows)) {
    if (number >= DM_FIRST_DRAWS) {
      if (DM_RARELY(number >= state->uniforms_end)) {
        const dm_u64 first = number - number % DM_DRAWS_AHEAD;
        dm_draw_ahead(draws->later_uniforms, state->seed, state->address, first);
        state->uniforms_end = first + DM_DRAWS_AHEAD;
      }
      return draws->later_uniforms[number % DM_DRAWS_AHEAD];
    }
    dm_add_uniform_rows(draws, state->block, number);
  }
  return draws->first_uniforms[number * DM_LANES + state->lane];
}

DM_ALWAYS_INLINE double dm_uniform(dm_state* state) { return dm_draw(state, state->drawn++); }

DM_ALWAYS_INLINE double dm_normal(dm_state* state) {
  const dm_u64 number = state->drawn++;
  const double uniform = dm_draw(state, number);
  if (DM_IS_DRAWN_IN_PLACE(number)) return dm_normal_quantile(uniform);
  dm_draws* draws = state->draws;
  if (number < DM_FIRST_DRAWS) {
    double* row = draws->first_normals + number * DM_LANES;
    if (DM_RARELY(!(draws->normal_row_bits >> number & 1))) {
      dm_normals_from(row, draws->first_uniforms + number * DM_LANES, DM_LANES);
      draws->normal_row_bits |= 1 << number;
    }
    return row[state->lane];
  }
  if (number >= state->normals_end) {
    dm_normals_from(draws->later_normals, draws->later_uniforms, DM_DRAWS_AHEAD);
    state->normals_end = state->uniforms_end;
  }
  return draws->later_normals[number % DM_DRAWS_AHEAD];
}

DM_ALWAYS_INLINE void dm_pass_on_tally(dm_state* state, int histogram) {
  if (state->waiting_value[histogram] != 0) {
    state->block->add_tally(state->block->executor, state->lane, state->waiting_slot[histogram],
                            state->waiting_value[histogram]);
  }
}

DM_ALWAYS_INLINE double dm_abandon(dm_state* state, dm_fault fault) {
  // If the sample is excused, what it has tallied so far counts, as it does on OpenCL.
  for (int histogram = 0; histogram < DM_HISTOGRAMS; histogram++)
    dm_pass_on_tally(state, histogram);
  state->block->fail(state->block->executor, state->lane, fault);
  __builtin_unreachable();
}

DM_ALWAYS_INLINE double dm_fail_lookup(dm_state* state, int table, double row, double column) {
  return dm_abandon(state, (dm_fault){DM_BAD_INDEX, table, row, column});
}

// A loop with a way out cannot be vectorised, so there the failure waits for the block's end.
DM_ALWAYS_INLINE void dm_fail_sample(dm_state* state, int number, unsigned long text_size) {
#ifdef DM_ONE_SAMPLE_AT_A_TIME
  dm_abandon(state, (dm_fault){DM_FAILED, number, 0, 0});
#else
  if (state->failure == 0) state->failure = number + 1;
#endif
}

DM_ALWAYS_INLINE void dm_add_tally(dm_state* state, int histogram, int slot, double value) {
#ifdef DM_ONE_SAMPLE_AT_A_TIME
  if (DM_RARELY(state->tallies++ < state->block->tallies_done)) return;
#else
  if (state->failure != 0) return;
#endif
  dm_pass_on_tally(state, histogram);
  state->waiting_slot[histogram] = slot;
  state->waiting_value[histogram] = dm_weighted(value, state->weight);
}

#include "../lookup.h"
