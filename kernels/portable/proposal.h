// Proposals: each moves uniform points to where they are wanted, and weights them to make up for
// it.
#ifndef DM_PROPOSAL_H
#define DM_PROPOSAL_H

#include "domain.h"

// One bin of one axis of a separable map, where u goes to intercept + slope * u. An axis has a
// power of two of bins, which cut u into equal parts; the slope is also the weight.
typedef struct {
  double intercept, slope;
} dm_map_bin;

DM_INLINE double dm_inside_unit(double u) { return dm_clamp(u, 0x1p-1022, 1 - 0x1p-53); }

DM_INLINE double dm_through_bin(double intercept, double slope, double u) {
  return dm_inside_unit(intercept + slope * u);
}

#endif
