// The normal quantiles of a row of numbers, by vectors.
#ifndef DM_CPU_NORMALS_H
#define DM_CPU_NORMALS_H

#include "block.h"

#define DM_EACH_OF(count)                                                                   \
  DM_LOOP(clang loop vectorize(assume_safety) vectorize_width(DM_WIDTH) interleave_count(2) \
              unroll(disable))                                                              \
  for (dm_u64 i = 0; i < (count); i++)

// For at most DM_LANES. As one loop, its chain of operations is too long for the CPU to overlap one
// vector's with the next.
static __attribute__((noinline)) void dm_normals_from(double* restrict normals,
                                                      const double* restrict uniforms,
                                                      dm_u64 count) {
  _Alignas(64) double logarithms[DM_LANES] __attribute__((uninitialized)),
      roots[DM_LANES] __attribute__((uninitialized));
  DM_EACH_OF(count) logarithms[i] = dm_log_of_tails(uniforms[i]);
  DM_EACH_OF(count) roots[i] = dm_quantile_root(logarithms[i]);
  DM_EACH_OF(count) {
    const double g = dm_fitted_quantile(roots[i] - 1);
    normals[i] = dm_quantile_from(uniforms[i], logarithms[i], roots[i], g);
  }
}

#endif
