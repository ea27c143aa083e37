// The kernels around the model, which comes before this file.

DM_INLINE void dm_evaluate_lane(dm_state state, __global const double* parameters,
                                const double* points, double* results) {
  u_Sample sample;
#define DM_POINT(axis) points[(axis)*DM_LANES]
#include "../start_sample.h"
  u_model(&sample);
  DM_ADD_COLUMNS
#undef for
  dm_store_last_tally(&state);
  DM_LOOP(clang loop unroll(full))
  for (int output = 0; output < DM_OUTPUTS; output++) {
    results[output * DM_LANES] = state.faults > 0 ? DM_NAN : ((const double*)&sample.u_out)[output];
  }
}

DM_INLINE void dm_place_axes(__global const double* data, double* points, double* weights, int kind,
                             int begin, int end, int pinned_axes) {
  if (kind == DM_UNIT) return;
  // Constant bounds let the loop unroll, and so let a GPU keep the point in registers.
  for (int index = begin; index < end; index++) {
    if (index < pinned_axes) continue;
    const dm_axis axis = ((__global const dm_axis*)data)[index];
    DM_EACH_LANE {
      const dm_placed placed = dm_place(kind, axis, points[index * DM_LANES + lane]);
      points[index * DM_LANES + lane] = placed.value;
      weights[lane] *= placed.stretch;
    }
  }
}

// A mixture indexes its points at run time, which keeps an array out of a GPU's registers. So there
// it gets an array of its own, which other rounds never touch.
DM_INLINE void dm_choose_points(const dm_plan* plan, dm_u64 address, double* points,
                                double* weights) {
  if (DM_LANES > 1) {
    dm_make_points(plan, address, points, weights);
  } else if (DM_PROPOSALS == DM_MIXTURE_PROPOSAL || plan->mixture.numbers) {
    double room[DM_ROOM_FOR(DM_AXES)];
    dm_make_points(plan, address, room, weights);
    for (int i = 0; i <= DM_AXES; i++) points[i] = room[i];
  } else {
    dm_plan unmixed = *plan;
    unmixed.mixture.numbers = 0;
    unmixed.mixture.components = 0;
    dm_make_points(&unmixed, address, points, weights);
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

// A work item takes its share of one piece's samples, and waits for no other. With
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
  // The compiler drops the code of the proposals that this build does not run.
  const int has_links = DM_PROPOSALS == DM_MIXTURE_PROPOSAL ||
                        ((DM_PROPOSALS & DM_MIXTURE_PROPOSAL) && launch.has_links);
  const dm_plan plan = {
      .seed = launch.seed,
      .axes = DM_AXES,
      .sobol = launch.is_sobol ? sobol : 0,
      .scrambles = scrambles + piece.first_scramble,
      .map = map,
      .map_bins = (DM_PROPOSALS & DM_MAP_PROPOSAL) ? launch.map_bins : 0,
      .mixture = {has_links ? mixture : 0, has_links ? launch.components : 0, DM_AXES, launch.band},
      .box = launch.has_boxes ? boxes + piece.box * launch.box_size : 0,
      .pinned_axes = launch.pinned_axes,
      .excuses_failures = launch.excuses_failures,
      .variant = launch.has_variants ? (int)piece.box : 0,
      .has_lattice = (DM_PROPOSALS & DM_LATTICE_PROPOSAL) && launch.has_lattice,
      .lattice_order = launch.lattice_order};
  __global dm_cell* cells =
      launch.wants_values
          ? 0
          : all_cells + (piece.first_copy + (dm_u32)get_group_id(0) % piece.copies) * DM_SLOTS;
  dm_total sums[DM_OUTPUTS];
  for (int output = 0; output < DM_OUTPUTS; output++) sums[output] = (dm_total){0, 0, 0, 0};

  // On a GPU neighbours take neighbouring samples, and so read and write the same lines of memory.
  // On a CPU a work item takes one run of them, in blocks whose loops are vectorised.
  const dm_u32 own = get_global_id(0) - piece.first_work_item;
  const dm_u32 run = (piece.samples + piece.work_items - 1) / piece.work_items;
  const dm_u32 stop = DM_LANES == 1 ? piece.samples : min(piece.samples, (own + 1) * run);
  for (dm_u32 offset = DM_LANES == 1 ? own : own * run; offset < stop;) {
    const int first_lane = (piece.first_address + offset) % DM_LANES;
    const int end_lane = DM_LANES == 1 ? 1 : min((dm_u32)DM_LANES, first_lane + stop - offset);
    const dm_u64 address = piece.first_address + offset - first_lane;
    double points[DM_ROOM_FOR(DM_AXES) * DM_LANES], weights[DM_LANES];
    dm_choose_points(&plan, address, points, weights);
#define DM_PLACE(kind, begin, end) \
  dm_place_axes(data, points, weights, kind, begin, end, plan.pinned_axes);
    DM_EACH_AXIS_RUN(DM_PLACE)
#ifdef DM_INPUTS_H
    dm_set_inputs(data + DM_DATA_SIZE, points, points + DM_LINKED_ROW(DM_AXES) * DM_LANES,
                  DM_LANES);
#endif
    if (launch.wants_raw_values) DM_EACH_LANE weights[lane] = 1;

    const dm_u32 index = piece.first_sample + offset - first_lane;
    double results[DM_OUTPUTS * DM_LANES];
    for (int i = 0; i < DM_OUTPUTS * DM_LANES && end_lane - first_lane < DM_LANES; i++)
      results[i] = 0;
    for (int lane = first_lane; lane < end_lane; lane++) {
      const dm_state state = {data,
                              cells,
                              report,
                              launch.seed,
                              address + lane,
                              0,
                              0,
                              weights[lane],
                              index + lane,
                              0,
                              dm_is_excused(&plan, points, lane)};
      dm_evaluate_lane(state, parameters, points + lane, results + lane);
    }

    for (int output = 0; output < DM_OUTPUTS; output++) {
      const double* result = results + output * DM_LANES;
      double terms[DM_LANES];
      dm_i64 largest = 0;
      DM_EACH_LANE {
        const double term = dm_weighted(result[lane], weights[lane]);
        terms[lane] = lane >= first_lane && lane < end_lane ? term : 0;
        largest = dm_magnitude(terms[lane]) > largest ? dm_magnitude(terms[lane]) : largest;
      }
      for (int lane = first_lane; lane < end_lane && launch.wants_values; lane++) {
        values[(dm_u64)(index + lane) * DM_OUTPUTS + output] =
            dm_isfinite(terms[lane]) ? terms[lane] : DM_NAN;
      }
      if (DM_RARELY(largest >= DM_INFINITE_MAGNITUDE)) {
        largest = 0;
        DM_EACH_LANE {
          if (!dm_isfinite(terms[lane]) && !dm_is_excused(&plan, points, lane)) {
            dm_report(report, index + lane, (dm_fault){DM_BAD_OUTPUT, output, result[lane], 0});
          }
          terms[lane] = dm_isfinite(terms[lane]) ? terms[lane] : 0;
          largest = dm_magnitude(terms[lane]) > largest ? dm_magnitude(terms[lane]) : largest;
        }
      }
      if (!launch.wants_values) dm_add_to_own(&sums[output], terms, largest);
    }
    offset += DM_LANES == 1 ? piece.work_items : end_lane - first_lane;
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
