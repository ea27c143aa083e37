// What a model calls on a CPU. The generated sizes come before this file, and the model after it.
#include "../digits.h"
#include "../philox.h"
#include "../standard.h"
#include "block.h"

typedef struct dm_state {
  const dm_block* block;
  const double* data;
  dm_u64 seed, address;
  int lane;
  double weight;

  // Draws before `uniforms_end` or `normals_end` are in those arrays already.
  dm_u64 drawn, uniforms_end, normals_end;
  double *uniforms, *normals;

  // Each histogram's latest tally waits here, so that a model with one tally for each makes no
  // call, and can still be vectorised.
  int waiting_slot[DM_HISTOGRAMS + 1];
  double waiting_value[DM_HISTOGRAMS + 1];
} dm_state;

#define DM_ALWAYS_INLINE static inline __attribute__((always_inline))

DM_ALWAYS_INLINE double dm_draw(dm_state* state, dm_u64 number) {
  // A model whose loops unroll is vectorised across samples, generator and all. In any other, the
  // generator is vectorised across one sample's draws.
  if (__builtin_constant_p(number)) {
    const dm_block128 bits = dm_philox(state->seed, state->address, number / 2);
    return dm_open_unit(number % 2 ? bits.high : bits.low);
  }
  if (number >= state->uniforms_end) {
    const dm_u64 first = number - number % DM_DRAWS_AHEAD;
    dm_draw_ahead(state->uniforms, state->seed, state->address, first);
    state->uniforms_end = first + DM_DRAWS_AHEAD;
  }
  return state->uniforms[number % DM_DRAWS_AHEAD];
}

DM_ALWAYS_INLINE double dm_uniform(dm_state* state) { return dm_draw(state, state->drawn++); }

static __attribute__((noinline)) void dm_normals_ahead(double* restrict normals,
                                                       const double* restrict uniforms) {
#pragma clang loop vectorize(enable) unroll(disable)
  for (int i = 0; i < DM_DRAWS_AHEAD; i++) normals[i] = dm_normal_quantile(uniforms[i]);
}

DM_ALWAYS_INLINE double dm_normal(dm_state* state) {
  const dm_u64 number = state->drawn++;
  const double uniform = dm_draw(state, number);
  if (__builtin_constant_p(number)) return dm_normal_quantile(uniform);
  if (number >= state->normals_end) {
    dm_normals_ahead(state->normals, state->uniforms);
    state->normals_end = state->uniforms_end;
  }
  return state->normals[number % DM_DRAWS_AHEAD];
}

DM_ALWAYS_INLINE double dm_fail_lookup(dm_state* state, int table, double row, double column) {
  const dm_fault fault = {DM_BAD_INDEX, table, row, column};
  state->block->fail(state->block->executor, state->lane, fault);
  __builtin_unreachable();
}

DM_ALWAYS_INLINE void dm_add_tally(dm_state* state, int histogram, int slot, double value) {
  if (state->waiting_value[histogram] != 0) {
    state->block->add_tally(state->block->executor, state->lane, state->waiting_slot[histogram],
                            state->waiting_value[histogram]);
  }
  state->waiting_slot[histogram] = slot;
  state->waiting_value[histogram] = dm_weighted(value, state->weight);
}

#include "../lookup.h"
