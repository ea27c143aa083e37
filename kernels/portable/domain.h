// From the unit interval to a bounded or unbounded coordinate, or to a random input.
#ifndef DM_DOMAIN_H
#define DM_DOMAIN_H

#include "math.h"

// What `origin` and `scale` mean for each kind of axis:
enum {
  DM_UNIT,         // nothing: the axis is (0, 1)
  DM_BOUNDED,      // the lower bound and the width
  DM_HALF_LINE,    // the finite bound, and the direction away from it times a length
  DM_WHOLE_LINE,   // nothing
  DM_UNIFORM,      // the lower end and the width
  DM_NORMAL,       // the mean and the standard deviation
  DM_LOGNORMAL,    // those of the logarithm
  DM_EXPONENTIAL,  // nothing, and the mean
};

typedef struct {
  double origin, scale;
  // The outermost values that may be taken, since rounding could land on a bound.
  double least, most;
} dm_axis;

// `stretch` is dx/du for a coordinate; for an input it cancels against the density, and is 1.
typedef struct {
  double value, stretch;
} dm_placed;

DM_INLINE dm_placed dm_place(int kind, dm_axis axis, double u) {
  dm_placed placed = {u, 1};
  if (kind == DM_UNIT) return placed;
  if (kind == DM_BOUNDED || kind == DM_UNIFORM) {
    placed.value = axis.origin + axis.scale * u;
    placed.stretch = kind == DM_BOUNDED ? axis.scale : 1;
  } else if (kind == DM_HALF_LINE) {
    const double inverse = 1 / (1 - u);
    placed.value = axis.origin + axis.scale * (u * inverse);
    placed.stretch = dm_fabs(axis.scale) * (inverse * inverse);
  } else if (kind == DM_WHOLE_LINE) {
    // t / (1 - t^2) for t in (-1, 1).
    const double t = 2 * u - 1, inverse = 0.25 / (u * (1 - u));
    placed.value = t * inverse;
    placed.stretch = 2 * (1 + t * t) * (inverse * inverse);
  } else if (kind == DM_EXPONENTIAL) {
    placed.value = -axis.scale * dm_log1p(-u);
  } else {
    const double normal = axis.origin + axis.scale * dm_normal_quantile(u);
    placed.value = kind == DM_LOGNORMAL ? dm_exp(normal) : normal;
  }
  placed.value = dm_clamp(placed.value, axis.least, axis.most);
  return placed;
}

#endif
