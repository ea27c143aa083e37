// Binned sums on an OpenCL device: a work item's own, its group's cell, and the total of all
// groups.
#ifndef DM_OPENCL_SUMS_H
#define DM_OPENCL_SUMS_H

#include "../digits.h"
#include "launch.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// The same digits as dm_digits_from's, by shifting: most GPUs have few units for doubles.
DM_INLINE dm_total dm_sum_of(double term, int top_place) {
  const dm_i64 magnitude = dm_magnitude(term), sign = (dm_i64)dm_bits(term) >> 63;
  const int exponent = (int)(magnitude >> 52);
  const dm_u64 mantissa = (dm_u64)magnitude << 11 | (dm_u64)(exponent > 0) << 63;
  // How far the mantissa's first bit lies below the top place's.
  const int down = 32 * top_place - 20 - (exponent > 0 ? exponent : 1);
  const dm_u64 upper = down < 64 ? mantissa >> down : 0;
  const dm_u64 lower = down < 32   ? mantissa << (32 - down)
                       : down < 96 ? mantissa >> (down - 32)
                                   : 0;
  const dm_i64 high = upper >> 32, middle = (dm_u32)upper, low = (dm_u32)lower;
  return (dm_total){magnitude, (high ^ sign) - sign, (middle ^ sign) - sign, (low ^ sign) - sign};
}

// Adds a term from each lane to a sum of one work item's own. `magnitude` is the largest of theirs.
DM_INLINE void dm_add_to_own(dm_total* sum, const double* terms, dm_i64 magnitude) {
  if (magnitude == 0) return;
  dm_total own = *sum;
  if (DM_RARELY(magnitude > own.magnitude)) {
    const int rise = dm_top_place(magnitude) - dm_top_place(own.magnitude);
    own.low = rise == 0 ? own.low : rise == 1 ? own.middle : rise == 2 ? own.high : 0;
    own.middle = rise == 0 ? own.middle : rise == 1 ? own.high : 0;
    own.high = rise == 0 ? own.high : 0;
    own.magnitude = magnitude;
  }
  for (int lane = 0; lane < DM_LANES; lane++) {
    const dm_total digits = dm_sum_of(terms[lane], dm_top_place(own.magnitude));
    own.high += digits.high;
    own.middle += digits.middle;
    own.low += digits.low;
  }
  *sum = own;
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
  if (biased < DM_PLACE_BIAS / 2 || biased >= DM_PLACE_BIAS / 2 * 3) report->overflowed = 1;
  while (holder != mark && seen >> DM_PLACE_SHIFT == holder) {
    const dm_u64 before = atom_cmpxchg(word, seen, seen - (dm_u64)digits);
    if (before == seen) break;
    seen = before;
  }
}

static void dm_add_to_cell(volatile __global dm_cell* cell, dm_total sum,
                           __global dm_launch_report* report) {
  for (dm_u64 seen = cell->magnitude; seen < (dm_u64)sum.magnitude;) {
    seen = atom_cmpxchg(&cell->magnitude, seen, (dm_u64)sum.magnitude);
  }
  const int top_place = dm_top_place(sum.magnitude);
  dm_add_to_place(cell, top_place, sum.high, report);
  dm_add_to_place(cell, top_place - 1, sum.middle, report);
  dm_add_to_place(cell, top_place - 2, sum.low, report);
}

DM_INLINE dm_i64 dm_digits_in(__global const dm_cell* cell, int place) {
  const dm_u64 word = cell->places[place % 3], mark = (dm_u64)place + 1;
  return word >> DM_PLACE_SHIFT == mark ? word - (mark << DM_PLACE_SHIFT | DM_PLACE_BIAS) : 0;
}

// Adds up the copies of a cell, which lie DM_SLOTS apart, and clears them for the next launch.
DM_INLINE dm_total dm_take_total(__global dm_cell* first, dm_u32 copies) {
  dm_total total = {0, 0, 0, 0};
  for (dm_u32 copy = 0; copy < copies; copy++) {
    total.magnitude = max(total.magnitude, (dm_i64)first[copy * DM_SLOTS].magnitude);
  }
  const int top_place = dm_top_place(total.magnitude);
  for (dm_u32 copy = 0; copy < copies && total.magnitude != 0; copy++) {
    __global dm_cell* cell = first + copy * DM_SLOTS;
    total.high += dm_digits_in(cell, top_place);
    total.middle += dm_digits_in(cell, top_place - 1);
    total.low += dm_digits_in(cell, top_place - 2);
    *cell = (dm_cell){0, {0, 0, 0}};
  }
  return total;
}

#endif
