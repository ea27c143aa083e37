// A mixture of Gaussians as a proposal, beside a share of uniform points. The Gaussians live where
// each axis has gone along its link.
//
// Each component comes in a few sizes at once, which gives it heavy tails for little more than the
// price of one. A mixture's numbers are:
//   1            the uniform share
//   DM_SIZES     the sizes
//   axes         the links
// and then, for each component:
//   DM_SIZES     the probability of all that comes before each size
//   DM_SIZES     the logarithm of each size's probability times the determinant of its matrix
//   axes         the centre
//   axes * band  the rows, up to the diagonal, of the triangular matrix that makes it standard
//
// DM_LANES and DM_GLOBAL must be defined. Arrays of points are [axis][lane].
#ifndef DM_MIXTURE_H
#define DM_MIXTURE_H

#include "links.h"

#define DM_SIZES 4

#define DM_EACH_LANE for (int lane = 0; lane < DM_LANES; lane++)

// For OpenCL, the executor defines this to suit its device.
#ifdef __clang__
#define DM_LOOP(hints) _Pragma(#hints)
#elif !defined __OPENCL_VERSION__
#define DM_LOOP(hints)
#endif

typedef struct {
  DM_GLOBAL const double* numbers;
  int components, axes, band;
} dm_mixture;

DM_INLINE double dm_size(dm_mixture mixture, int size) { return mixture.numbers[1 + size]; }

DM_INLINE int dm_link(dm_mixture mixture, int axis) {
  return (int)mixture.numbers[1 + DM_SIZES + axis];
}

DM_INLINE int dm_component_start(dm_mixture mixture, int component) {
  return 1 + DM_SIZES + mixture.axes +
         component * (2 * DM_SIZES + mixture.axes * (1 + mixture.band));
}

// Where a row's entry for column 0 would be, from the start of its component.
DM_INLINE int dm_row_start(dm_mixture mixture, int row) {
  return 2 * DM_SIZES + mixture.axes + (row + 1) * mixture.band - 1 - row;
}

DM_INLINE int dm_first_column(dm_mixture mixture, int row) {
  return row < mixture.band ? 0 : row + 1 - mixture.band;
}

// Turns standard normal points into a component's, each into the one that its `choice` picks. Those
// whose choice is below `spared` stay as they are.
DM_INLINE void dm_draw_from_mixture(dm_mixture mixture, double* __restrict points,
                                    const double* __restrict choices, double spared) {
  DM_GLOBAL const double* numbers = mixture.numbers;
  double passed[DM_LANES], sizes[DM_LANES];
  int starts[DM_LANES];
  DM_EACH_LANE passed[lane] = 0;
  for (int option = 1; option < mixture.components * DM_SIZES; option++) {
    const double limit =
        numbers[dm_component_start(mixture, option / DM_SIZES) + option % DM_SIZES];
    DM_EACH_LANE passed[lane] += choices[lane] >= limit ? 1 : 0;
  }
  DM_EACH_LANE {
    starts[lane] = dm_component_start(mixture, (int)passed[lane] / DM_SIZES);
    sizes[lane] = dm_size(mixture, (int)passed[lane] % DM_SIZES);
  }
  for (int row = 0; row < mixture.axes; row++) {
    const int first = dm_first_column(mixture, row);
    DM_GLOBAL const double* entries = numbers + dm_row_start(mixture, row);
    DM_EACH_LANE {
      double rest = points[row * DM_LANES + lane] * sizes[lane];
      for (int column = first; column < row; column++) {
        rest -= entries[starts[lane] + column] * points[column * DM_LANES + lane];
      }
      rest /= entries[starts[lane] + row];
      if (choices[lane] >= spared) points[row * DM_LANES + lane] = rest;
    }
  }
  for (int axis = 0; axis < mixture.axes; axis++) {
    DM_EACH_LANE {
      const double centre = numbers[starts[lane] + 2 * DM_SIZES + axis];
      points[axis * DM_LANES + lane] += choices[lane] >= spared ? centre : 0;
    }
  }
}

// Half the squared distance of each point from a component's centre, in the component's own units.
DM_INLINE void dm_half_squares(dm_mixture mixture, int component, const double* __restrict points,
                               double* __restrict half_squares) {
  DM_GLOBAL const double* own = mixture.numbers + dm_component_start(mixture, component);
  DM_EACH_LANE half_squares[lane] = 0;
  for (int row = 0; row < mixture.axes; row++) {
    double standard[DM_LANES];
    DM_EACH_LANE standard[lane] = 0;
    for (int column = dm_first_column(mixture, row); column <= row; column++) {
      const double entry = own[dm_row_start(mixture, row) + column];
      const double centre = own[2 * DM_SIZES + column];
      DM_EACH_LANE standard[lane] += entry * (points[column * DM_LANES + lane] - centre);
    }
    DM_EACH_LANE half_squares[lane] += 0.5 * standard[lane] * standard[lane];
  }
}

// The logarithm of how far each point's neighbourhood is stretched, as dm_log_stretch has it.
DM_INLINE void dm_log_stretches(dm_mixture mixture, const double* __restrict points,
                                double* __restrict sums) {
  DM_EACH_LANE sums[lane] = 0;
  for (int axis = 0; axis < mixture.axes; axis++) {
    const double* along = points + axis * DM_LANES;
    DM_WITH_LINK(dm_link(mixture, axis),
                 DM_EACH_LANE sums[lane] += dm_log_stretch(link, along[lane]))
  }
}

// The mixture's density in the cube, at points that are given along the links.
DM_INLINE void dm_mixture_density(dm_mixture mixture, const double* __restrict points,
                                  double* __restrict densities) {
  double stretches[DM_LANES], own[DM_LANES];
  dm_log_stretches(mixture, points, stretches);
  DM_EACH_LANE densities[lane] = mixture.numbers[0];
  for (int component = 0; component < mixture.components; component++) {
    dm_half_squares(mixture, component, points, own);
    DM_LOOP(clang loop unroll(disable))
    for (int size = 0; size < DM_SIZES; size++) {
      const double peak = mixture.numbers[dm_component_start(mixture, component) + DM_SIZES + size];
      const double sharpness = 1 / (dm_size(mixture, size) * dm_size(mixture, size));
      // Subnormal results are slow, and nothing beside the uniform share.
      DM_EACH_LANE {
        const double exponent = peak + (stretches[lane] - own[lane] * sharpness);
        densities[lane] += dm_exp(exponent < -600 ? -600 : exponent);
      }
    }
  }
}

// Turns uniform points, with their choices after them, into the mixture's, and gives their weights.
// `linked` is room for as many points.
DM_INLINE void dm_through_mixture(dm_mixture mixture, double* __restrict points,
                                  double* __restrict linked, double* __restrict weights) {
  const int count = mixture.axes * DM_LANES;
  const double* choices = points + count;
  const double uniform_share = mixture.numbers[0];
  DM_LOOP(clang loop unroll(disable))
  for (int i = 0; i < count; i++) linked[i] = dm_normal_quantile(points[i]);
  dm_draw_from_mixture(mixture, linked, choices, uniform_share);

  // A point beyond a wall counts for nothing; the model still gets one that it can take.
  double kept[DM_LANES];
  DM_EACH_LANE kept[lane] = 1;
  for (int axis = 0; axis < mixture.axes; axis++) {
    double* along = linked + axis * DM_LANES;
    double* inside = points + axis * DM_LANES;
    double back[DM_LANES];
    DM_WITH_LINK(
        dm_link(mixture, axis), DM_EACH_LANE {
          // A uniform point is along the normal link already.
          if (link != DM_NORMAL_LINK) {
            const double uniform = dm_along_link(link, inside[lane]);
            along[lane] = choices[lane] < uniform_share ? uniform : along[lane];
          }
          back[lane] = dm_back_along_link(link, along[lane]);
        })
    DM_EACH_LANE {
      const int is_inside = (back[lane] > 0) & (back[lane] < 1);
      inside[lane] = is_inside ? back[lane] : inside[lane];
      kept[lane] = is_inside ? kept[lane] : 0;
    }
  }
  dm_mixture_density(mixture, linked, weights);
  DM_EACH_LANE weights[lane] = kept[lane] / weights[lane];
}

#endif
