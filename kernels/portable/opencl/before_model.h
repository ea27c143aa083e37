// What a model calls on an OpenCL device. The generated sizes come before this file, and the model
// after it.
#define DM_LANES 1
#define DM_GLOBAL __global

#include "../digits.h"
#include "../points.h"
#include "../standard.h"
#include "launch.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

typedef struct dm_state {
  __global const double* data;
  __global dm_cell* cells;
  __global dm_launch_report* report;
  dm_u64 seed, address, drawn, spare_bits;
  double weight;
  dm_u32 index, faults;
} dm_state;

DM_INLINE double dm_uniform(dm_state* state) {
  const dm_u64 number = state->drawn++;
  if (number % 2) return dm_open_unit(state->spare_bits);
  const dm_block128 bits = dm_philox(state->seed, state->address, number / 2);
  state->spare_bits = bits.high;
  return dm_open_unit(bits.low);
}

DM_INLINE double dm_normal(dm_state* state) { return dm_normal_quantile(dm_uniform(state)); }

static void dm_fail(dm_state* state, int kind, int which, double first, double second) {
  if (state->faults++ > 0) return;
  const dm_fault fault = {kind, which, first, second};
  state->report->fault = fault;
  atomic_min(&state->report->first_faulty, state->index);
}

// A work item cannot be stopped. Infinities of both signs in turn end a loop that searches a table.
DM_INLINE double dm_fail_lookup(dm_state* state, int table, double row, double column) {
  dm_fail(state, DM_BAD_INDEX, table, row, column);
  return dm_from_bits(DM_INFINITE_MAGNITUDE | (dm_u64)state->faults << 63);
}

static void dm_add_to_place(volatile __global dm_cell* cell, int place, dm_i64 digits,
                            __global dm_launch_report* report) {
  if (digits == 0) return;
  volatile __global dm_u64* word = &cell->places[place % 3];
  const dm_u64 mark = (dm_u64)place + 1;  // a cleared word belongs to no place
  dm_u64 seen = *word;
  while (seen >> DM_PLACE_SHIFT < mark) {
    const dm_u64 empty = mark << DM_PLACE_SHIFT | DM_PLACE_BIAS;
    const dm_u64 before = atom_cmpxchg(word, seen, empty);
    seen = before == seen ? empty : before;
  }
  if (seen >> DM_PLACE_SHIFT > mark) return;

  // One atomic add is far faster on a crowded word than a compare-and-swap loop. In the rare case
  // that a higher place took the word just before, take the digits out again.
  seen = atom_add(word, (dm_u64)digits) + (dm_u64)digits;
  const dm_u64 holder = seen >> DM_PLACE_SHIFT;
  const dm_u64 biased = seen - (holder << DM_PLACE_SHIFT);
  if (biased < DM_PLACE_BIAS / 2 || biased > DM_PLACE_BIAS / 2 * 3) report->overflowed = 1;
  while (holder != mark && seen >> DM_PLACE_SHIFT == holder) {
    const dm_u64 before = atom_cmpxchg(word, seen, seen - (dm_u64)digits);
    if (before == seen) break;
    seen = before;
  }
}

// A binned sum of one work item's own. Its digits stay exact for 2^21 terms.
typedef struct {
  dm_i64 magnitude;
  dm_digits digits;
} dm_own_sum;

static void dm_add_to_cell(volatile __global dm_cell* cell, dm_own_sum sum,
                           __global dm_launch_report* report) {
  for (dm_u64 seen = cell->magnitude; seen < (dm_u64)sum.magnitude;) {
    seen = atom_cmpxchg(&cell->magnitude, seen, (dm_u64)sum.magnitude);
  }
  const int top_place = dm_top_place(sum.magnitude);
  dm_add_to_place(cell, top_place, (dm_i64)sum.digits.high, report);
  dm_add_to_place(cell, top_place - 1, (dm_i64)sum.digits.middle, report);
  dm_add_to_place(cell, top_place - 2, (dm_i64)sum.digits.low, report);
}

DM_INLINE void dm_add_tally(dm_state* state, int histogram, int slot, double value) {
  const double term = dm_weighted(value, state->weight);
  const dm_i64 magnitude = dm_magnitude(term);
  if (magnitude >= DM_INFINITE_MAGNITUDE) {
    dm_fail(state, DM_BAD_TALLY, slot, 0, 0);
  } else if (magnitude != 0) {
    const dm_own_sum sum = {magnitude, dm_digits_from(term, dm_top_place(magnitude))};
    dm_add_to_cell(state->cells + slot, sum, state->report);
  }
}

#include "../lookup.h"
