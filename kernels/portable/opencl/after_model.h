// The kernels around the model, which comes before this file.

DM_INLINE void dm_place_axes(dm_state* state, double* point, int kind, int begin, int end,
                             int pinned_axes) {
  if (kind == DM_UNIT) return;
  // Constant bounds let the loop unroll, and so let the point stay in registers.
  for (int axis = begin; axis < end; axis++) {
    if (axis < pinned_axes) continue;
    const dm_placed placed =
        dm_place(kind, ((__global const dm_axis*)state->data)[axis], point[axis]);
    point[axis] = placed.value;
    state->weight *= placed.stretch;
  }
}

// A mixture indexes its points at run time, which keeps an array out of a GPU's registers. So it
// gets an array of its own, which other rounds never touch.
DM_INLINE void dm_choose_point(const dm_plan* plan, dm_u64 address, double* point, double* weight) {
  if (plan->mixture.components > 0) {
    double room[DM_ROOM_FOR(DM_AXES)];
    dm_make_points(plan, address, room, weight);
    for (int axis = 0; axis < DM_AXES; axis++) point[axis] = room[axis];
  } else {
    dm_plan unmixed = *plan;
    unmixed.mixture.components = 0;
    dm_make_points(&unmixed, address, point, weight);
  }
}

DM_INLINE dm_piece dm_piece_of(dm_u32 work_item, __global const dm_piece* pieces, dm_u32 count) {
  dm_u32 found = 0;
  for (dm_u32 left = count; left > 1; left -= left / 2) {
    const dm_u32 middle = found + left / 2;
    found = pieces[middle].first_work_item <= work_item ? middle : found;
  }
  return pieces[found];
}

// A work item strides through the samples of one piece, and waits for no other. With
// `wants_values`, every sample's weighted outputs go to `values`, and nothing is summed.
__kernel void dm_run(dm_launch launch, __global const dm_piece* restrict pieces,
                     __global dm_cell* all_cells, __global double* restrict values,
                     __global dm_launch_report* report, __global const double* restrict data,
                     __global const double* restrict parameters,
                     __global const dm_sobol_axis* restrict sobol,
                     __global const dm_scramble* restrict scrambles,
                     __global const double* restrict map, __global const double* restrict mixture,
                     __global const double* restrict boxes) {
  if (get_global_id(0) >= launch.work_items) return;
  const dm_piece piece = dm_piece_of(get_global_id(0), pieces, launch.pieces);
  const dm_plan plan = {.seed = launch.seed,
                        .axes = DM_AXES,
                        .sobol = launch.is_sobol ? sobol : 0,
                        .scrambles = scrambles + piece.first_scramble,
                        .map = map,
                        .map_bins = launch.map_bins,
                        .mixture = {mixture, launch.components, DM_AXES, launch.band},
                        .box = launch.has_boxes ? boxes + piece.box * 2 * DM_AXES : 0,
                        .pinned_axes = launch.pinned_axes};
  __global dm_cell* cells =
      launch.wants_values
          ? 0
          : all_cells + (piece.first_copy + (dm_u32)get_group_id(0) % piece.copies) * DM_SLOTS;
  dm_total sums[DM_OUTPUTS];
  for (int output = 0; output < DM_OUTPUTS; output++) sums[output] = (dm_total){0, 0, 0, 0};

  const dm_u32 first = get_global_id(0) - piece.first_work_item;
  for (dm_u32 offset = first; offset < piece.samples; offset += piece.work_items) {
    double point[DM_AXES + 1], weight;  // random numbers come in pairs
    const dm_u64 address = piece.first_address + offset;
    const dm_u32 index = piece.first_sample + offset;
    dm_choose_point(&plan, address, point, &weight);
    dm_state state = {data, cells, report, launch.seed, address, 0, 0, weight, index, 0};
#define DM_PLACE(kind, begin, end) dm_place_axes(&state, point, kind, begin, end, plan.pinned_axes);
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
  for (int output = 0; output < DM_OUTPUTS && cells; output++) {
    dm_add_to_cell(cells + output, sums[output], report);
  }
}

// Follows dm_run, and leaves one total for each slot of each piece.
__kernel void dm_total_up(dm_launch launch, __global const dm_piece* restrict pieces,
                          __global dm_cell* restrict cells, __global dm_total* restrict totals) {
  for (dm_u32 at = get_global_id(0); at < launch.pieces * DM_SLOTS; at += get_global_size(0)) {
    const dm_piece piece = pieces[at / DM_SLOTS];
    totals[at] = dm_take_total(cells + piece.first_copy * DM_SLOTS + at % DM_SLOTS, piece.copies);
  }
}
