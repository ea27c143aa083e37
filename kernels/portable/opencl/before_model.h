// What a model calls on an OpenCL device. The generated sizes come before this file, and the model
// after it.

// The executor defines these for its device. Here they serve the check of a model's syntax.
#ifdef __OPENCL_C_VERSION__
#define DM_LANES 1
#define DM_PROPOSALS DM_EVERY_PROPOSAL
#endif
#define DM_GLOBAL __global

#include "../points.h"
#include "../standard.h"
#include "sums.h"

typedef struct dm_state {
  __global const double* data;
  __global dm_cell* cells;  // null if no sums are wanted
  __global dm_launch_report* report;
  dm_u64 seed, address, drawn, spare_bits;
  double weight;
  dm_u32 index, faults;
  int is_excused;
  int last_slot;  // of the last tally, which is not yet in its cell
  double last_term;
} dm_state;

DM_INLINE double dm_uniform(dm_state* state) {
  const dm_u64 number = state->drawn++;
  if (number % 2) return dm_open_unit(state->spare_bits);
  const dm_block128 bits = dm_philox(state->seed, state->address, number / 2);
  state->spare_bits = bits.high;
  return dm_open_unit(bits.low);
}

DM_INLINE double dm_normal(dm_state* state) { return dm_normal_quantile(dm_uniform(state)); }

DM_INLINE void dm_report(__global dm_launch_report* report, dm_u32 index, dm_fault fault) {
  if (atomic_min(&report->first_faulty, index) > index) report->fault = fault;
}

// Inlined, so that the state's address goes nowhere and it can live in registers.
DM_INLINE void dm_fail(dm_state* state, int kind, int which, double first, double second) {
  if (state->faults++ > 0 || state->is_excused) return;
  dm_report(state->report, state->index, (dm_fault){kind, which, first, second});
}

// A work item cannot be stopped. Infinities of both signs in turn end a loop that searches a table.
DM_INLINE double dm_fail_lookup(dm_state* state, int table, double row, double column) {
  dm_fail(state, DM_BAD_INDEX, table, row, column);
  return dm_from_bits(DM_INFINITE_MAGNITUDE | (dm_u64)state->faults << 63);
}

DM_INLINE void dm_fail_sample(dm_state* state, int number, unsigned long text_size) {
  dm_fail(state, DM_FAILED, number, 0, 0);
}

// A tally waits for the next, or for the sample's end. A GPU's neighbouring samples then make their
// slow trips to the cells together, at whichever step of a walk each of them tallied.
DM_INLINE void dm_store_last_tally(dm_state* state) {
  const dm_i64 magnitude = dm_magnitude(state->last_term);
  if (magnitude == 0) return;
  const dm_total sum = dm_sum_of(state->last_term, dm_top_place(magnitude));
  dm_add_to_cell(state->cells + state->last_slot, sum, state->report);
}

DM_INLINE void dm_add_tally(dm_state* state, int histogram, int slot, double value) {
  const double term = dm_weighted(value, state->weight);
  const dm_i64 magnitude = dm_magnitude(term);
  if (magnitude >= DM_INFINITE_MAGNITUDE) {
    if (!state->is_excused) dm_fail(state, DM_BAD_TALLY, slot, 0, 0);
  } else if (magnitude != 0 && state->cells && state->faults == 0) {
    dm_store_last_tally(state);
    state->last_slot = slot;
    state->last_term = term;
  }
}

#include "../lookup.h"

// Only a model with no loops left is vectorised across lanes. This takes away those over a few
// coordinates; to unroll longer ones too makes a driver slow to build. It lasts to the model's
// call.
#if DM_DIMENSIONS > 1 && DM_DIMENSIONS <= 16
#define for DM_LOOP(clang loop unroll_count(DM_DIMENSIONS)) for
#endif
