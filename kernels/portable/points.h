// From addresses to weighted points: a sequence, then links, or else a map and a box. A CPU and the
// sampler do this for 64 lanes at once, and a GPU's work item for one.
//
// DM_LANES and DM_GLOBAL must be defined. Arrays of points are [axis][lane].
#ifndef DM_POINTS_H
#define DM_POINTS_H

#include "domain.h"
#include "lattice.h"
#include "mixture.h"
#include "sobol.h"

// Room for the points, a mixture's choice, the other half of a pair, and a mixture's own points.
#define DM_LINKED_ROW(axes) ((axes) + 2)
#define DM_ROOM_FOR(axes) (DM_LINKED_ROW(axes) + (axes))

// A round, and one of its strands, as a device needs them. What is not in use is null or zero.
typedef struct {
  dm_u64 seed;
  int axes;
  // For each axis, and then for a mixture's choice.
  DM_GLOBAL const dm_sobol_axis* sobol;
  DM_GLOBAL const dm_scramble* scrambles;
  // For each bin of each axis, an intercept and a slope.
  DM_GLOBAL const double* map;
  int map_bins;
  dm_mixture mixture;
  // For each axis, a start and a width.
  DM_GLOBAL const double* box;
  // On this many first axes the points are the model's values already: a box's start, or what the
  // links give. On the others they lie in the unit cube.
  int pinned_axes;
  int excuses_failures;
  // For the sampler, which needs a mixture's points without the density that takes most of the
  // time.
  int skips_density;
  int variant;
  // Then the scrambles are a lattice's keys.
  int has_lattice, lattice_order;
} dm_plan;

// For Sobol indices, each axis has a second set of Sobol points, whose tables follow those of the
// first. Variants take these on no axis, on all, or on the axis `variant - DM_ONE_SECOND` alone.
enum { DM_ALL_FIRST, DM_ALL_SECOND, DM_ONE_SECOND };

// Whether this sample counts for nothing if the model fails on it, instead of ending the run.
DM_INLINE int dm_is_excused(const dm_plan* plan, const double* points, int lane) {
  if (!plan->excuses_failures) return 0;
  return (!plan->mixture.numbers && plan->map_bins == 0 && !plan->has_lattice) ||
         points[plan->axes * DM_LANES + lane] != 0;
}

DM_INLINE double dm_inside_unit(double u) { return dm_clamp(u, 0x1p-1022, 1 - 0x1p-53); }

DM_INLINE void dm_random_pair(double* __restrict points, dm_u64 seed, dm_u64 address,
                              dm_u64 block) {
  DM_LOOP(clang loop interleave_count(4) unroll(disable))
  DM_EACH_LANE {
    const dm_block128 bits = dm_philox(seed, address | (dm_u64)lane, block);
    points[lane] = dm_open_unit(bits.low);
    points[DM_LANES + lane] = dm_open_unit(bits.high);
  }
}

DM_INLINE void dm_sobol_points(double* __restrict points,
                               DM_GLOBAL const dm_sobol_axis* __restrict axis, dm_scramble keys,
                               dm_u32 index) {
  dm_u32 shared = 0;
  DM_LOOP(clang loop unroll(full))
  for (int part = 1; part < 6; part++) shared ^= axis->parts[part][index >> 6 * part & 63];
  DM_GLOBAL const dm_u32* own = axis->parts[0] + (index & 63);
  DM_LOOP(clang loop vectorize_width(16) interleave_count(4) unroll(disable))
  DM_EACH_LANE points[lane] = dm_sobol_unit(shared ^ own[lane], keys);
}

DM_INLINE void dm_through_map(double* __restrict points, double* __restrict weights,
                              DM_GLOBAL const double* __restrict lines, double bins) {
  dm_u32 index[DM_LANES];
  DM_LOOP(clang loop interleave_count(4))
  DM_EACH_LANE index[lane] = 2 * (dm_u32)(int)(points[lane] * bins);
#ifdef __OPENCL_VERSION__
  DM_EACH_LANE points[lane] = lines[index[lane]] + lines[index[lane] + 1] * points[lane];
  DM_EACH_LANE weights[lane] *= lines[index[lane] + 1];
#else
  // Loading each line whole and shuffling beats a gather of each half, which is slow on many CPUs.
  typedef double dm_two __attribute__((vector_size(16), aligned(8), may_alias));
  typedef double dm_eight __attribute__((vector_size(64), aligned(8), may_alias));
  DM_LOOP(clang loop vectorize(disable) unroll_count(2))
  for (int lane = 0; lane < DM_LANES; lane += 8) {
#define DM_LINE(offset) *(const dm_two*)(lines + index[lane + (offset)])
#define DM_TWO_LINES(first) __builtin_shufflevector(DM_LINE(first), DM_LINE(first + 2), 0, 1, 2, 3)
#define DM_FOUR_LINES(first) \
  __builtin_shufflevector(DM_TWO_LINES(first), DM_TWO_LINES(first + 4), 0, 1, 2, 3, 4, 5, 6, 7)
    const dm_eight even = DM_FOUR_LINES(0), odd = DM_FOUR_LINES(1);
    const dm_eight intercepts = __builtin_shufflevector(even, odd, 0, 8, 2, 10, 4, 12, 6, 14);
    const dm_eight slopes = __builtin_shufflevector(even, odd, 1, 9, 3, 11, 5, 13, 7, 15);
    *(dm_eight*)(points + lane) = intercepts + slopes * *(dm_eight*)(points + lane);
    *(dm_eight*)(weights + lane) *= slopes;
  }
#endif
  DM_LOOP(clang loop interleave_count(4))
  DM_EACH_LANE points[lane] = dm_inside_unit(points[lane]);
}

// The cubic B-spline of the same map's edges. Its weights have no steps, which would spoil a
// lattice.
DM_INLINE void dm_through_smooth_map(double* __restrict points, double* __restrict weights,
                                     DM_GLOBAL const double* __restrict lines, int bins) {
  DM_EACH_LANE {
    const int bin = (int)(points[lane] * bins);
    const double done = points[lane] * bins - bin, left = 1 - done, slope = lines[2 * bin + 1];
    const double before = (slope - lines[bin > 0 ? 2 * bin - 1 : 1]) * (left * left);
    const double after = (lines[2 * bin + (bin < bins - 1 ? 3 : 1)] - slope) * (done * done);
    points[lane] = dm_inside_unit(lines[2 * bin] + slope * points[lane] +
                                  (before * left + after * done) * (1.0 / (6 * bins)));
    weights[lane] *= slope + (after - before) / 2;
  }
}

DM_INLINE void dm_make_lattice_points(const dm_plan* plan, dm_u32 index, double* __restrict points,
                                      double* __restrict weights) {
  dm_u32 indices[DM_LANES];
  double map_weights[DM_LANES];
  DM_EACH_LANE indices[lane] = dm_reversed(index + (dm_u32)lane);
  DM_EACH_LANE weights[lane] = map_weights[lane] = 1;
  for (int axis = 0; axis < plan->axes; axis++) {
    double* along = points + axis * DM_LANES;
    dm_lattice_points(along, weights, indices, plan->scrambles[axis], plan->lattice_order);
    if (plan->map_bins > 0)
      dm_through_smooth_map(along, map_weights, plan->map + 2 * axis * plan->map_bins,
                            plan->map_bins);
  }
  DM_EACH_LANE {
    points[plan->axes * DM_LANES + lane] =
        map_weights[lane] < DM_REMOTE_WEIGHT || weights[lane] < DM_LATTICE_REMOTE_WEIGHT ? 1 : 0;
    weights[lane] *= map_weights[lane];
  }
}

// Lane l gets the point of `address` + l, and `address` is a multiple of DM_LANES. A box's volume
// is not part of the weight.
DM_INLINE void dm_make_points(const dm_plan* plan, dm_u64 address, double* __restrict points,
                              double* __restrict weights) {
  if (plan->has_lattice) {
    dm_make_lattice_points(plan, (dm_u32)address, points, weights);
    return;
  }
  const int needed = plan->axes + (plan->mixture.components > 0);
  if (plan->sobol) {
    for (int axis = 0; axis < needed; axis++) {
      const int is_second = plan->variant == DM_ALL_SECOND || plan->variant == DM_ONE_SECOND + axis;
      const int set = is_second ? plan->axes + axis : axis;
      dm_sobol_points(points + axis * DM_LANES, plan->sobol + set, plan->scrambles[set],
                      (dm_u32)address);
    }
  } else {
    for (int axis = 0; axis < needed; axis += 2) {
      dm_random_pair(points + axis * DM_LANES, plan->seed, address,
                     DM_FIRST_AXIS_BLOCK + (dm_u64)axis / 2);
    }
  }

  if (plan->mixture.numbers) {
    dm_through_links(plan->mixture, plan->box, !plan->box && !plan->skips_density, points,
                     points + DM_LINKED_ROW(plan->axes) * DM_LANES, weights);
    return;
  }
  DM_EACH_LANE weights[lane] = 1;
  for (int axis = 0; axis < plan->axes && plan->map_bins > 0; axis++) {
    dm_through_map(points + axis * DM_LANES, weights, plan->map + 2 * axis * plan->map_bins,
                   plan->map_bins);
  }
  // The row after the points tells which are remote, as it does for a mixture.
  if (plan->map_bins > 0)
    DM_EACH_LANE points[plan->axes * DM_LANES + lane] = weights[lane] < DM_REMOTE_WEIGHT ? 1 : 0;
  for (int axis = 0; axis < plan->axes && plan->box; axis++) {
    const double start = plan->box[2 * axis], width = plan->box[2 * axis + 1];
    double* along = points + axis * DM_LANES;
    const int is_pinned = axis < plan->pinned_axes;
    DM_EACH_LANE along[lane] = is_pinned ? start : dm_inside_unit(start + width * along[lane]);
  }
}

#endif
