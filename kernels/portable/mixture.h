// A mixture of Gaussians as a proposal. It lives where each coordinate has gone through
// normal_quantile: there the cube has no walls, and uniform sampling is the standard normal.
//
// Each component comes in a few sizes at once, which gives it heavy tails for little more than the
// price of one. Its numbers are:
//   DM_SIZES     the probability of choosing this size or anything before it
//   DM_SIZES     the logarithm of each size's probability times its density at the centre
//   axes         the centre
//   axes * band  the rows, up to the diagonal, of the triangular matrix that makes it standard
// The numbers of a mixture are the DM_SIZES sizes, then its components. The first of those is the
// standard normal, in size DM_UNIT_SIZE only.
//
// DM_LANES and DM_GLOBAL must be defined. Arrays of points are [axis][lane].
#ifndef DM_MIXTURE_H
#define DM_MIXTURE_H

#include "math.h"

#define DM_SIZES 4
#define DM_UNIT_SIZE 1

#define DM_EACH_LANE for (int lane = 0; lane < DM_LANES; lane++)

typedef struct {
  DM_GLOBAL const double* numbers;
  int components, axes, band;
} dm_mixture;

DM_INLINE int dm_component_start(dm_mixture mixture, int component) {
  return DM_SIZES + component * (2 * DM_SIZES + mixture.axes * (1 + mixture.band));
}

// Where a row's entry for column 0 would be, from the start of its component.
DM_INLINE int dm_row_start(dm_mixture mixture, int row) {
  return 2 * DM_SIZES + mixture.axes + (row + 1) * mixture.band - 1 - row;
}

DM_INLINE int dm_first_column(dm_mixture mixture, int row) {
  return row < mixture.band ? 0 : row + 1 - mixture.band;
}

// Turns standard normal points into the mixture's, each by the component that its `choice` picks.
DM_INLINE void dm_draw_from_mixture(dm_mixture mixture, double* __restrict points,
                                    const double* __restrict choices) {
  DM_GLOBAL const double* numbers = mixture.numbers;
  double passed[DM_LANES], sizes[DM_LANES];
  int starts[DM_LANES];
  DM_EACH_LANE passed[lane] = 0;
  for (int option = 0; option < mixture.components * DM_SIZES - 1; option++) {
    const double limit =
        numbers[dm_component_start(mixture, option / DM_SIZES) + option % DM_SIZES];
    DM_EACH_LANE passed[lane] += choices[lane] >= limit ? 1 : 0;
  }
  DM_EACH_LANE {
    starts[lane] = dm_component_start(mixture, (int)passed[lane] / DM_SIZES);
    sizes[lane] = numbers[(int)passed[lane] % DM_SIZES];
  }
  for (int row = 0; row < mixture.axes; row++) {
    const int first = dm_first_column(mixture, row);
    DM_GLOBAL const double* entries = numbers + dm_row_start(mixture, row);
    DM_EACH_LANE {
      double rest = points[row * DM_LANES + lane] * sizes[lane];
      for (int column = first; column < row; column++) {
        rest -= entries[starts[lane] + column] * points[column * DM_LANES + lane];
      }
      points[row * DM_LANES + lane] = rest / entries[starts[lane] + row];
    }
  }
  for (int axis = 0; axis < mixture.axes; axis++) {
    DM_EACH_LANE points[axis * DM_LANES + lane] += numbers[starts[lane] + 2 * DM_SIZES + axis];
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

// The mixture's density over the standard normal's, which is its density in the cube.
DM_INLINE void dm_mixture_density(dm_mixture mixture, const double* __restrict points,
                                  double* __restrict densities) {
  double standard[DM_LANES], own[DM_LANES];
  DM_EACH_LANE standard[lane] = 0;
  for (int axis = 0; axis < mixture.axes; axis++) {
    const double* along = points + axis * DM_LANES;
    DM_EACH_LANE standard[lane] += 0.5 * along[lane] * along[lane];
  }
  DM_EACH_LANE densities[lane] = mixture.numbers[dm_component_start(mixture, 0) + DM_UNIT_SIZE];
  for (int component = 1; component < mixture.components; component++) {
    dm_half_squares(mixture, component, points, own);
    for (int size = 0; size < DM_SIZES; size++) {
      const double peak = mixture.numbers[dm_component_start(mixture, component) + DM_SIZES + size];
      const double sharpness = 1 / (mixture.numbers[size] * mixture.numbers[size]);
      // Subnormal results are slow, and nothing beside the standard normal's share.
      DM_EACH_LANE {
        const double exponent = peak + (standard[lane] - own[lane] * sharpness);
        densities[lane] += dm_exp(exponent < -600 ? -600 : exponent);
      }
    }
  }
}

#endif
