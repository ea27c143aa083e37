// Numbers kept as the sum of two doubles, for steps that would otherwise magnify a rounding error.
#ifndef DM_MATH_WIDE_H
#define DM_MATH_WIDE_H

#include "exact.h"

typedef struct {
  double high;
  double low;
} dm_wide;

// Exact, provided that `large` is a multiple of the last place of `small`.
DM_INLINE dm_wide dm_wide_sum(double large, double small) {
  double high = large + small;
  dm_wide sum = {high, (large - high) + small};
  return sum;
}

DM_INLINE dm_wide dm_wide_product(double x, double y) {
  double high = x * y;
  dm_wide product = {high, dm_fma(x, y, -high)};
  return product;
}

DM_INLINE dm_wide dm_wide_times(dm_wide x, double y) {
  dm_wide product = dm_wide_product(x.high, y);
  product.low = dm_fma(x.low, y, product.low);
  return product;
}

// x (high + low), rounded once.
DM_INLINE double dm_rounded_product(dm_wide x, double high, double low) {
  return dm_fma(x.high, high, dm_fma(x.high, low, x.low * high));
}

#endif
