// Tallies are summed here first, which is several times quicker than handing on each one.
#ifndef DM_LANES_TALLIES_H
#define DM_LANES_TALLIES_H

#include "../digits.h"
#include "lanes.h"

static void dm_hand_on(const dm_strip* strip, dm_bin* bin) {
  if (bin->sum.magnitude != 0) strip->add_sum(strip->executor, bin->slot, &bin->sum);
  *bin = (dm_bin){0};
}

static void dm_hand_on_all(dm_lanes* lanes) {
  for (int i = 0; i < lanes->bin_count; i++) dm_hand_on(lanes->strip, lanes->bins + i);
  lanes->tallies = 0;
}

// For a term that is another slot's, or the largest so far.
static __attribute__((noinline)) void dm_make_room(const dm_strip* strip, dm_bin* bin, int slot,
                                                   dm_i64 magnitude) {
  const int top_place = dm_top_place(magnitude);
  if (bin->slot != slot || bin->top_place != top_place) dm_hand_on(strip, bin);
  bin->slot = slot;
  bin->top_place = top_place;
  bin->sum.magnitude = magnitude;
}

void dm_row_tally(dm_lanes* lanes, dm_u64 mask, const int* slots, const double* values) {
  const dm_strip* strip = lanes->strip;
  const double* weights = strip->weights;
  dm_bin* bins = lanes->bins;
  const int last_bin = lanes->bin_count - 1;
  DM_EACH_LANE_IN(mask) {
    const double term = dm_weighted(values[lane], weights[lanes->samples[lane]]);
    lanes->tallies_done[lane]++;
    dm_bin* bin = bins + (slots[lane] & last_bin);
    if (DM_RARELY((bin->slot != slots[lane]) | (dm_magnitude(term) > bin->sum.magnitude))) {
      dm_make_room(strip, bin, slots[lane], dm_magnitude(term));
    }
    const dm_digits digits = dm_digits_from(term, bin->top_place);
    bin->sum.high += digits.high;
    bin->sum.middle += digits.middle;
    bin->sum.low += digits.low;
  }
  // A double holds the sum of 2^21 digits exactly.
  lanes->tallies += DM_LANES;
  if (lanes->tallies >= 1 << 20) dm_hand_on_all(lanes);
}

#endif
