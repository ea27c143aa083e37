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
__kernel void dm_run(dm_launch launch, __global const double* data,
                     __global const double* parameters, __global const dm_sobol_axis* sobol,
                     __global const dm_scramble* scrambles, __global const double* map,
                     __global const double* mixture, __global const double* boxes,
                     __global dm_cell* all_cells, __global double* values,
                     __global dm_launch_report* report) {
  const dm_plan plan = {.seed = launch.seed,
                        .axes = DM_AXES,
                        .sobol = launch.is_sobol ? sobol : 0,
                        .scrambles = scrambles,
                        .map = map,
                        .map_bins = launch.map_bins,
                        .mixture = {mixture, launch.components, DM_AXES, launch.band},
                        .box = launch.box < 0 ? 0 : boxes + launch.box * 2 * DM_AXES,
                        .pinned_axes = launch.pinned_axes};
  __global dm_cell* cells = all_cells + get_group_id(0) % launch.copies * DM_SLOTS;
  dm_own_sum sums[DM_OUTPUTS];
  for (int output = 0; output < DM_OUTPUTS; output++) sums[output] = (dm_own_sum){0, {0, 0, 0}};

  for (dm_u32 index = get_global_id(0); index < launch.count; index += get_global_size(0)) {
    double point[DM_ROOM_FOR(DM_AXES)], weight;
    const dm_u64 address = launch.first_address + index;
    dm_make_points(&plan, address, point, &weight);
    dm_state state = {data, cells, report, launch.seed, address, 0, 0, weight, index, 0};
#define DM_PLACE(kind, begin, end) \
  dm_place_axes(&state, point, kind, max(begin, plan.pinned_axes), end);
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
      } else if (launch.wants_values) {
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
