// Links: the coordinates in which a mixture's Gaussians live. A linked point becomes the model's
// values directly, without the unit cube in between, so both ends of an axis are equally precise.
//
// DM_LANES must be defined.
#ifndef DM_LINKS_H
#define DM_LINKS_H

#include "domain.h"

#define DM_EACH_LANE for (int lane = 0; lane < DM_LANES; lane++)

#define DM_LOG_ROOT_TWO_PI 0.91893853320467274178

enum {
  // normal_quantile of the place in the unit cube: room for rare events and for singular ends.
  DM_NORMAL_LINK,
  // The model's own value. Only for coordinates and uniform inputs.
  DM_STRAIGHT_LINK,
};

// Among a mixture's numbers, each member is a double.
typedef struct {
  int type, kind;
  // Along the link. A point beyond these walls counts for nothing, and the model gets `stand_in`.
  double low_wall, high_wall, stand_in;
  // Of the width of an axis that has one; else 0.
  double log_width;
  dm_axis axis;
} dm_link;

#define DM_LINK_NUMBERS 10

DM_INLINE int dm_is_infinite_axis(int kind) {
  return kind == DM_HALF_LINE || kind == DM_WHOLE_LINE;
}

// The logarithm of dx/du at a value of an infinite axis.
DM_INLINE double dm_log_stretch(int kind, dm_axis axis, double value) {
  const double x = dm_fabs(value - axis.origin);
  const double root = kind == DM_HALF_LINE ? 1 + x : dm_sqrt(1 + 4 * x * x);
  return dm_log(root * (kind == DM_HALF_LINE ? root : 1 + root));
}

// The model's values for a row of linked ones.
DM_INLINE void dm_leave_link(dm_link link, const double* __restrict along,
                             double* __restrict values) {
  const dm_axis axis = link.axis;
  const int kind = link.kind;
  if (link.type == DM_STRAIGHT_LINK) {
    DM_EACH_LANE values[lane] = along[lane];
  } else if (kind == DM_NORMAL || kind == DM_LOGNORMAL) {
    DM_EACH_LANE values[lane] = axis.origin + axis.scale * along[lane];
    if (kind == DM_LOGNORMAL) DM_EACH_LANE values[lane] = dm_exp(values[lane]);
  } else {
    // First the distance to the nearer end of the unit interval.
    DM_EACH_LANE values[lane] = 0.5 * dm_erfc_positive(dm_fabs(along[lane]) * 0.7071067811865476);
    if (kind == DM_EXPONENTIAL) {
      DM_EACH_LANE {
        const double tail = values[lane];
        values[lane] = -axis.scale * (along[lane] < 0 ? dm_log1p(-tail) : dm_log(tail));
      }
    } else if (dm_is_infinite_axis(kind)) {
      DM_EACH_LANE {
        const double lower = along[lane] < 0 ? values[lane] : 1 - values[lane];
        const double upper = along[lane] < 0 ? 1 - values[lane] : values[lane];
        const double above = kind == DM_HALF_LINE ? lower : lower - upper;
        const double below = kind == DM_HALF_LINE ? upper : 4 * lower * upper;
        values[lane] = axis.origin + axis.scale * (above / below);
      }
    } else {
      DM_EACH_LANE {
        const double distance = axis.scale * values[lane];
        values[lane] =
            along[lane] < 0 ? axis.origin + distance : (axis.origin + axis.scale) - distance;
      }
    }
  }
  DM_EACH_LANE values[lane] = dm_clamp(values[lane], axis.least, axis.most);
}

// Adds the logarithm of how far the link stretches the unit interval at a row of linked values,
// less that of the root of 2 pi, which a Gaussian's density would cancel.
DM_INLINE void dm_add_link_stretch(dm_link link, const double* __restrict along,
                                   double* __restrict sums) {
  if (link.type == DM_NORMAL_LINK) {
    DM_EACH_LANE sums[lane] += 0.5 * along[lane] * along[lane];
  } else if (dm_is_infinite_axis(link.kind)) {
    DM_EACH_LANE {
      sums[lane] += dm_log_stretch(link.kind, link.axis, along[lane]) - DM_LOG_ROOT_TWO_PI;
    }
  } else {
    DM_EACH_LANE sums[lane] += link.log_width - DM_LOG_ROOT_TWO_PI;
  }
}

// Adds the logarithm of dm_place's stretch at a row of the model's values.
DM_INLINE void dm_add_axis_stretch(dm_link link, const double* __restrict values,
                                   double* __restrict sums) {
  if (dm_is_infinite_axis(link.kind)) {
    DM_EACH_LANE sums[lane] += dm_log_stretch(link.kind, link.axis, values[lane]);
  } else if (link.kind == DM_BOUNDED) {
    DM_EACH_LANE sums[lane] += link.log_width;
  }
}

#endif
