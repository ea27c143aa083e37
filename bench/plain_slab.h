// examples/slab as a program of its own would do it: one loop, xoshiro256+ and libm.
#ifndef BENCH_PLAIN_SLAB_H
#define BENCH_PLAIN_SLAB_H

#ifdef __cplusplus
extern "C" {
#endif

enum { slab_bins = 20 };

struct slab {
  double albedo, anisotropy, thickness;
};

// Counts of photons. A count also gives its own error, so no sums of squares are kept.
struct slab_fates {
  long reflected, transmitted, absorbed;
  long by_depth[slab_bins];
};

struct slab_fates plain_slab(struct slab slab, long photons);

#ifdef __cplusplus
}
#endif

#endif
