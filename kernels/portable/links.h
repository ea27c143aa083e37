// Links: the ways in which an axis of the unit cube is stretched out for a mixture to live on.
#ifndef DM_LINKS_H
#define DM_LINKS_H

#include "math.h"

enum {
  DM_NORMAL_LINK,      // normal_quantile: no walls, and room for rare events and singular corners
  DM_STRAIGHT_LINK,    // none: what falls beyond a wall is lost
  DM_HALF_LINE_LINK,   // as domain.h places such a coordinate
  DM_WHOLE_LINE_LINK,  // likewise
};

// Runs a statement in which `link` is a constant, so that its loops have no branches left.
#define DM_WITH_LINK(value, ...)                    \
  DM_IF_LINK(value, DM_NORMAL_LINK, __VA_ARGS__)    \
  DM_IF_LINK(value, DM_STRAIGHT_LINK, __VA_ARGS__)  \
  DM_IF_LINK(value, DM_HALF_LINE_LINK, __VA_ARGS__) \
  DM_IF_LINK(value, DM_WHOLE_LINE_LINK, __VA_ARGS__)
#define DM_IF_LINK(value, constant, ...) \
  if ((value) == (constant)) {           \
    const int link = constant;           \
    __VA_ARGS__;                         \
  }

DM_INLINE double dm_along_link(int link, double u) {
  if (link == DM_NORMAL_LINK) return dm_normal_quantile(u);
  if (link == DM_HALF_LINE_LINK) return u / (1 - u);
  return link == DM_WHOLE_LINE_LINK ? (2 * u - 1) / (4 * u * (1 - u)) : u;
}

// Outside (0, 1) for what lies beyond a wall.
DM_INLINE double dm_back_along_link(int link, double y) {
  if (link == DM_NORMAL_LINK) {
    return dm_clamp(0.5 * dm_erfc(y * -0.70710678118654752440), 0x1p-1022, 1 - 0x1p-53);
  }
  if (link == DM_HALF_LINE_LINK) return y / (1 + dm_fabs(y));
  return link == DM_WHOLE_LINE_LINK ? 0.5 + y / (1 + dm_sqrt(1 + 4 * y * y)) : y;
}

// The logarithm of dy/du, less that of the root of 2 pi, which a Gaussian's density would cancel.
DM_INLINE double dm_log_stretch(int link, double y) {
  const double log_root_two_pi = 0.91893853320467274178;
  if (link == DM_NORMAL_LINK) return 0.5 * y * y;
  if (link == DM_STRAIGHT_LINK) return -log_root_two_pi;
  const double root = link == DM_HALF_LINE_LINK ? 1 + dm_fabs(y) : dm_sqrt(1 + 4 * y * y);
  return dm_log(root * (link == DM_HALF_LINE_LINK ? root : 1 + root)) - log_root_two_pi;
}

#endif
