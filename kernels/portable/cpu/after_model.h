// The stages that depend on the model, which comes before this file.

#define DM_EXPORT __attribute__((visibility("default")))
#define DM_UNINITIALISED __attribute__((uninitialized))

DM_ALWAYS_INLINE void dm_place_axes(const dm_block* block, int kind, int begin, int end) {
  if (kind == DM_UNIT) return;
  if (begin < block->plan.pinned_axes) begin = block->plan.pinned_axes;
  double* restrict weights = block->weights;
#pragma clang loop unroll(disable)
  for (int index = begin; index < end; index++) {
    const dm_axis axis = ((const dm_axis*)block->data)[index];
    double* restrict points = block->points + index * DM_LANES;
    if (kind == DM_NORMAL) {  // the same bits as dm_place gives, sooner
      double scores[DM_LANES] DM_UNINITIALISED;
      dm_normals_from(scores, points, DM_LANES);
      DM_EACH_OF(DM_LANES) {
        points[i] = dm_clamp(axis.origin + axis.scale * scores[i], axis.least, axis.most);
      }
      continue;
    }
#pragma clang loop vectorize(assume_safety) unroll(disable)
    for (int lane = 0; lane < DM_LANES; lane++) {
      const dm_placed placed = dm_place(kind, axis, points[lane]);
      points[lane] = placed.value;
      weights[lane] *= placed.stretch;
    }
  }
}

DM_EXPORT void dm_place_points(const dm_block* block) {
#define DM_PLACE(kind, begin, end) dm_place_axes(block, kind, begin, end);
  DM_EACH_AXIS_RUN(DM_PLACE)
#ifdef DM_INPUTS_H
  dm_set_inputs(block->data + DM_DATA_SIZE, block->points,
                block->points + DM_LINKED_ROW(DM_AXES) * DM_LANES, DM_LANES);
#endif
}

DM_ALWAYS_INLINE void dm_evaluate_sample(dm_state state, dm_i64 lane, const double* parameters,
                                         const double* points, double* values, int* tally_slots,
                                         double* tally_values) {
  u_Sample sample DM_UNINITIALISED;
#define DM_POINT(axis) points[(axis)*DM_LANES + lane]
#include "../start_sample.h"
  u_model(&sample);
  DM_ADD_COLUMNS
#define DM_STORE_OUTPUT(index, name) values[index * DM_LANES + lane] = sample.u_out.name;
#if DM_MANY_OUTPUTS
#pragma clang loop unroll(disable)
  for (int output = 0; output < DM_OUTPUTS; output++) {
    values[output * DM_LANES + lane] = ((double*)&sample.u_out)[output];
  }
#else
  DM_EACH_OUTPUT(DM_STORE_OUTPUT)
#endif
  for (int histogram = 0; histogram < DM_HISTOGRAMS; histogram++) {
    tally_slots[histogram * DM_LANES + lane] = state.waiting_slot[histogram];
    tally_values[histogram * DM_LANES + lane] = state.waiting_value[histogram];
  }
  // The row after the histograms' is free.
  if (DM_MAY_FAIL) tally_slots[DM_HISTOGRAMS * DM_LANES + lane] = state.failure;
}

#include "sample_loop.h"

DM_EXPORT void dm_evaluate(const dm_block* block, int begin, int end) {
  int slots[(DM_HISTOGRAMS + 1) * DM_LANES] DM_UNINITIALISED;
  double values[(DM_HISTOGRAMS + 1) * DM_LANES] DM_UNINITIALISED;
  dm_evaluate_lanes(block, begin, end, block->data, block->parameters, block->points,
                    block->weights, block->values, slots, values);
  for (int histogram = 0; histogram < DM_HISTOGRAMS; histogram++) {
    // Listed first, since a branch on whether a sample has tallied cannot be predicted.
    int lanes[DM_LANES] DM_UNINITIALISED, count = 0;
#pragma clang loop unroll(disable)
    for (int lane = begin; lane < end; lane++) {
      lanes[count] = lane;
      count += values[histogram * DM_LANES + lane] != 0;
    }
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i++) {
      const int at = histogram * DM_LANES + lanes[i];
      block->add_tally(block->executor, lanes[i], slots[at], values[at]);
    }
  }
  if (!DM_MAY_FAIL) return;
  const int* failures = slots + DM_HISTOGRAMS * DM_LANES;
  int any = 0;
#pragma clang loop unroll(disable) vectorize_width(16) interleave_count(1)
  for (int lane = begin; lane < end; lane++) any |= failures[lane];
  if (any == 0) return;
  while (failures[begin] == 0) begin++;
  block->fail(block->executor, begin, (dm_fault){DM_FAILED, failures[begin] - 1, 0, 0});
}
