// The kernel around the model, which comes before this file.

DM_INLINE void dm_add_to_own(dm_own_sum* sum, double term) {
  const dm_i64 magnitude = dm_magnitude(term);
  if (magnitude > sum->magnitude) {
    const int rise = dm_top_place(magnitude) - dm_top_place(sum->magnitude);
    const dm_digits old = sum->digits;
    sum->digits.low = rise == 0 ? old.low : rise == 1 ? old.middle : rise == 2 ? old.high : 0;
    sum->digits.middle = rise == 0 ? old.middle : rise == 1 ? old.high : 0;
    sum->digits.high = rise == 0 ? old.high : 0;
    sum->magnitude = magnitude;
  }
  const dm_digits digits = dm_digits_from(term, dm_top_place(sum->magnitude));
  sum->digits.high += digits.high;
  sum->digits.middle += digits.middle;
  sum->digits.low += digits.low;
}

// Fills `point`, which has room for an even number of axes, and returns its weight.
DM_INLINE double dm_choose_point(double* point, dm_u64 seed, dm_u64 address,
                                 __global const dm_map_bin* map, int map_bins) {
  for (int axis = 0; axis < DM_AXES; axis += 2) {
    const dm_block128 bits = dm_philox(seed, address, DM_FIRST_AXIS_BLOCK + (dm_u64)axis / 2);
    point[axis] = dm_open_unit(bits.low);
    point[axis + 1] = dm_open_unit(bits.high);
  }
  double weight = 1;
  if (map_bins == 0) return weight;
  for (int axis = 0; axis < DM_AXES; axis++) {
    const dm_map_bin bin = map[axis * map_bins + (int)(point[axis] * map_bins)];
    point[axis] = dm_through_bin(bin.intercept, bin.slope, point[axis]);
    weight *= bin.slope;
  }
  return weight;
}

DM_INLINE void dm_place_axes(dm_state* state, double* point, int kind, int begin, int end) {
  for (int axis = begin; axis < end; axis++) {
    const dm_placed placed =
        dm_place(kind, ((__global const dm_axis*)state->data)[axis], point[axis]);
    point[axis] = placed.value;
    state->weight *= placed.stretch;
  }
}

// Work groups share `copies` sets of cells, to crowd each less. With `wants_values`, every
// sample's weighted outputs go to `values` instead.
__kernel void dm_run(dm_u64 seed, dm_u64 first_address, dm_u32 count, __global const double* data,
                     __global const double* parameters, __global const dm_map_bin* map,
                     int map_bins, __global dm_cell* all_cells, dm_u32 copies,
                     __global double* values, int wants_values, __global dm_launch_report* report) {
  __global dm_cell* cells = all_cells + get_group_id(0) % copies * DM_SLOTS;
  dm_own_sum sums[DM_OUTPUTS];
  for (int output = 0; output < DM_OUTPUTS; output++) sums[output] = (dm_own_sum){0, {0, 0, 0}};

  for (dm_u32 index = get_global_id(0); index < count; index += get_global_size(0)) {
    dm_state state = {data, cells, report, seed, first_address + index, 0, 0, 1, index, 0};
    double point[DM_AXES + 1];
    state.weight = dm_choose_point(point, seed, state.address, map, map_bins);
#define DM_PLACE(kind, begin, end) dm_place_axes(&state, point, kind, begin, end);
    DM_EACH_AXIS_RUN(DM_PLACE)

    u_Sample sample;
#define DM_POINT(axis) point[axis]
#include "../start_sample.h"
    u_model(&sample);

    const double* results = (const double*)&sample.u_out;
    for (int output = 0; output < DM_OUTPUTS; output++) {
      const double term = dm_weighted(results[output], state.weight);
      if (dm_magnitude(term) >= DM_INFINITE_MAGNITUDE) {
        dm_fail(&state, DM_BAD_OUTPUT, output, results[output], 0);
      } else if (wants_values) {
        values[(dm_u64)index * DM_OUTPUTS + output] = term;
      } else {
        dm_add_to_own(&sums[output], term);
      }
    }
  }
  for (int output = 0; output < DM_OUTPUTS; output++) {
    dm_add_to_cell(cells + output, sums[output], report);
  }
}
