// A mixture of Gaussians as a proposal, beside a share of uniform points. The Gaussians live where
// each axis has gone along its link.
//
// Each component comes in a few sizes at once, for little more than the price of one. The last size
// is no Gaussian but a Cauchy distribution, which bounds the weights where a model's tails fall
// only as a power. A mixture's numbers are:
//   axes * DM_LINK_NUMBERS  the links
// and then, unless it has no components:
//   1            the uniform share
//   DM_SIZES     the sizes
// and for each component:
//   DM_SIZES     the probability of all that comes before each size
//   DM_SIZES     the logarithm of each size's density at the centre, times (2 pi)^(axes / 2)
//   axes         the centre
//   axes * band  the rows, up to the diagonal, of the triangular matrix that makes it standard
//
// DM_LANES and DM_GLOBAL must be defined. Arrays of points are [axis][lane].
#ifndef DM_MIXTURE_H
#define DM_MIXTURE_H

#include "links.h"

#define DM_SIZES 5
#define DM_CAUCHY (DM_SIZES - 1)

// A sample is remote where a mixture's density is this many e-folds above that of uniform points.
#define DM_REMOTE 4
#define DM_REMOTE_WEIGHT 0.0183

// For OpenCL, the executor defines this to suit its device.
#ifdef __clang__
#define DM_LOOP(hints) _Pragma(#hints)
#elif !defined __OPENCL_VERSION__
#define DM_LOOP(hints)
#endif

typedef struct {
  // Null if the round has no links.
  DM_GLOBAL const double* numbers;
  int components, axes, band;
} dm_mixture;

DM_INLINE dm_link dm_link_of(dm_mixture mixture, int axis) {
  DM_GLOBAL const double* own = mixture.numbers + axis * DM_LINK_NUMBERS;
  const dm_link link = {
      (int)own[0], (int)own[1], own[2], own[3], own[4], own[5], {own[6], own[7], own[8], own[9]}};
  return link;
}

DM_INLINE double dm_uniform_share(dm_mixture mixture) {
  return mixture.numbers[mixture.axes * DM_LINK_NUMBERS];
}

DM_INLINE double dm_size(dm_mixture mixture, int size) {
  return mixture.numbers[mixture.axes * DM_LINK_NUMBERS + 1 + size];
}

DM_INLINE int dm_component_start(dm_mixture mixture, int component) {
  return mixture.axes * DM_LINK_NUMBERS + 1 + DM_SIZES +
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
  double passed[DM_LANES], sizes[DM_LANES], next[DM_LANES];
  int starts[DM_LANES];
  DM_EACH_LANE passed[lane] = 0;
  DM_EACH_LANE next[lane] = 1;
  for (int option = 1; option < mixture.components * DM_SIZES; option++) {
    const double limit =
        numbers[dm_component_start(mixture, option / DM_SIZES) + option % DM_SIZES];
    DM_EACH_LANE {
      passed[lane] += choices[lane] >= limit ? 1 : 0;
      next[lane] = choices[lane] < limit && limit < next[lane] ? limit : next[lane];
    }
  }
  DM_EACH_LANE {
    starts[lane] = dm_component_start(mixture, (int)passed[lane] / DM_SIZES);
    const int size = (int)passed[lane] % DM_SIZES;
    // A Cauchy point is a Gaussian's, divided by a normal number that the choice's rest gives.
    const double first = numbers[starts[lane] + size];
    const double rest = dm_clamp((choices[lane] - first) / (next[lane] - first), 0, 1);
    const double divisor = -dm_normal_quantile(dm_clamp(0.5 * rest, 0x1p-60, 0.5 - 0x1p-50));
    sizes[lane] = dm_size(mixture, size) / (size == DM_CAUCHY ? divisor : 1);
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
    DM_GLOBAL const double* entries = own + dm_row_start(mixture, row);
    DM_GLOBAL const double* centre = own + 2 * DM_SIZES;
#define DM_TERM(column) (entries[column] * (points[(column)*DM_LANES + lane] - centre[column]))
    // Four columns at a time, since loading and storing the sums would take longer than adding.
    int at = dm_first_column(mixture, row);
    for (; at + 3 <= row; at += 4) {
      DM_EACH_LANE standard[lane] +=
          (DM_TERM(at) + DM_TERM(at + 1)) + (DM_TERM(at + 2) + DM_TERM(at + 3));
    }
    for (; at <= row; at++) DM_EACH_LANE standard[lane] += DM_TERM(at);
#undef DM_TERM
    DM_EACH_LANE half_squares[lane] += 0.5 * standard[lane] * standard[lane];
  }
}

// The logarithm of each size's part in the density, as [size][lane], without the links' stretch.
DM_INLINE void dm_size_exponents(dm_mixture mixture, int component,
                                 const double* __restrict half_squares,
                                 double* __restrict exponents) {
  DM_GLOBAL const double* peaks =
      mixture.numbers + dm_component_start(mixture, component) + DM_SIZES;
  DM_LOOP(clang loop unroll(disable))
  for (int size = 0; size < DM_CAUCHY; size++) {
    const double sharpness = 1 / (dm_size(mixture, size) * dm_size(mixture, size));
    DM_EACH_LANE exponents[size * DM_LANES + lane] = peaks[size] - half_squares[lane] * sharpness;
  }
  DM_EACH_LANE {
    exponents[DM_CAUCHY * DM_LANES + lane] =
        peaks[DM_CAUCHY] - 0.5 * (mixture.axes + 1) * dm_log(1 + 2 * half_squares[lane]);
  }
}

// For a term of a sum whose largest is about 1. Subnormal results would be slow.
DM_INLINE double dm_exp_of_term(double exponent) {
  return dm_exp(exponent > -100 ? exponent : -100);
}

// The whole number of doublings that is nearest to this many e-folds.
DM_INLINE double dm_nearest_octave(double folds) {
  return (dm_clamp(folds * DM_LOG2_E, -0x1p49, 0x1p49) + DM_ROUNDER) - DM_ROUNDER;
}

// The logarithm of the mixture's density in the unit cube, at points that are given along the
// links.
DM_INLINE void dm_log_density(dm_mixture mixture, const double* __restrict points,
                              double* __restrict logarithms) {
  double stretches[DM_LANES], own[DM_LANES], exponents[DM_SIZES * DM_LANES];
  DM_EACH_LANE stretches[lane] = 0;
  for (int axis = 0; axis < mixture.axes; axis++) {
    dm_add_link_stretch(dm_link_of(mixture, axis), points + axis * DM_LANES, stretches);
  }
  // The density itself may overflow, so the sum is kept in units of a power of two near its largest
  // term. `units` has their exponents.
  double units[DM_LANES], sums[DM_LANES];
  const double uniform = dm_log(dm_uniform_share(mixture));
  DM_EACH_LANE {
    units[lane] = dm_nearest_octave(uniform - stretches[lane]);
    sums[lane] = dm_exp_of_term(uniform - stretches[lane] - units[lane] * DM_LN2);
  }
  for (int component = 0; component < mixture.components; component++) {
    dm_half_squares(mixture, component, points, own);
    dm_size_exponents(mixture, component, own, exponents);
    DM_EACH_LANE own[lane] = exponents[lane];
    for (int size = 1; size < DM_SIZES; size++) {
      const double* row = exponents + size * DM_LANES;
      DM_EACH_LANE own[lane] = row[lane] > own[lane] ? row[lane] : own[lane];
    }
    DM_EACH_LANE {
      const double rise = dm_clamp(dm_nearest_octave(own[lane]) - units[lane], 0, 0x1p50);
      const double shift = rise < 200 ? rise : 200;
      sums[lane] *= dm_from_bits((dm_bits(DM_ROUNDER - shift) + 1023) << 52);
      units[lane] += rise;
      own[lane] = units[lane] * DM_LN2;
    }
    DM_LOOP(clang loop unroll(disable))
    for (int size = 0; size < DM_SIZES; size++) {
      DM_EACH_LANE sums[lane] += dm_exp_of_term(exponents[size * DM_LANES + lane] - own[lane]);
    }
  }
  DM_EACH_LANE logarithms[lane] = dm_log(sums[lane]) + (units[lane] * DM_LN2 + stretches[lane]);
}

// Turns standard normal points into the mixture's. `points` has the uniform ones that they were
// made from, with the choices after them.
DM_INLINE void dm_choose_from_mixture(dm_mixture mixture, const double* __restrict points,
                                      double* __restrict linked) {
  const double* choices = points + mixture.axes * DM_LANES;
  const double uniform_share = dm_uniform_share(mixture);
  dm_draw_from_mixture(mixture, linked, choices, uniform_share);
  // A uniform point is along the normal link already.
  for (int axis = 0; axis < mixture.axes; axis++) {
    const dm_link link = dm_link_of(mixture, axis);
    if (link.type == DM_NORMAL_LINK) continue;
    double* along = linked + axis * DM_LANES;
    DM_EACH_LANE {
      const double u = points[axis * DM_LANES + lane];
      const double value = link.kind == DM_HALF_LINE ? dm_place(DM_HALF_LINE, link.axis, u).value
                           : link.kind == DM_WHOLE_LINE
                               ? dm_place(DM_WHOLE_LINE, link.axis, u).value
                               : dm_place(DM_BOUNDED, link.axis, u).value;
      along[lane] = choices[lane] < uniform_share ? value : along[lane];
    }
  }
}

// Turns standard normal points into those of one Gaussian. For each axis, `box` has its centre and
// then the `band` entries up to the diagonal of its covariance's Cholesky factor.
DM_INLINE void dm_draw_from_box(dm_mixture mixture, DM_GLOBAL const double* box,
                                double* __restrict points) {
  for (int row = mixture.axes - 1; row >= 0; row--) {
    DM_GLOBAL const double* own = box + row * (1 + mixture.band);
    double sums[DM_LANES];
    DM_EACH_LANE sums[lane] = 0;
    for (int column = dm_first_column(mixture, row); column <= row; column++) {
      const double entry = own[mixture.band - row + column];
      DM_EACH_LANE sums[lane] += entry * points[column * DM_LANES + lane];
    }
    DM_EACH_LANE points[row * DM_LANES + lane] = own[0] + sums[lane];
  }
}

// Turns uniform points into the model's values. They come from the mixture or, if it has no
// components, from the Gaussian in `box`. Unless `is_weighted`, a weight
// only tells whether the point lies inside the walls. The row after the points has a mixture's
// choices, and gets 1 for the samples that are remote. `linked` is room for as many points, and is
// left with them.
DM_INLINE void dm_through_links(dm_mixture mixture, DM_GLOBAL const double* box, int is_weighted,
                                double* __restrict points, double* __restrict linked,
                                double* __restrict weights) {
  const int count = mixture.axes * DM_LANES;
  DM_LOOP(clang loop unroll(disable))
  for (int i = 0; i < count; i++) linked[i] = dm_normal_quantile(points[i]);
  if (box) {
    dm_draw_from_box(mixture, box, linked);
  } else {
    dm_choose_from_mixture(mixture, points, linked);
  }

  double stretches[DM_LANES], densities[DM_LANES];
  DM_EACH_LANE stretches[lane] = 0;
  DM_EACH_LANE weights[lane] = 1;
  for (int axis = 0; axis < mixture.axes; axis++) {
    const dm_link link = dm_link_of(mixture, axis);
    double* along = linked + axis * DM_LANES;
    DM_EACH_LANE {
      const int is_inside = (along[lane] >= link.low_wall) & (along[lane] <= link.high_wall);
      along[lane] = is_inside ? along[lane] : link.stand_in;
      weights[lane] = is_inside ? weights[lane] : 0;
    }
    dm_leave_link(link, along, points + axis * DM_LANES);
    if (is_weighted) dm_add_axis_stretch(link, points + axis * DM_LANES, stretches);
  }
  DM_EACH_LANE points[count + lane] = 1;
  if (!is_weighted) return;

  dm_log_density(mixture, linked, densities);
  DM_EACH_LANE {
    const int is_lost = weights[lane] == 0;
    weights[lane] = is_lost ? 0 : dm_exp(stretches[lane] - densities[lane]);
    points[count + lane] = (is_lost | (densities[lane] > DM_REMOTE)) ? 1 : 0;
  }
}

#endif
