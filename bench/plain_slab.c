#include "bench/plain_slab.h"

#include <math.h>
#include <stdint.h>

typedef struct {
  uint64_t a, b, c, d;
} xoshiro;

// On (0, 1), from Blackman and Vigna's xoshiro256+, the member of the family made for doubles.
static inline double uniform(xoshiro* state) {
  const uint64_t bits = state->a + state->d, shifted = state->b << 17;
  state->c ^= state->a;
  state->d ^= state->b;
  state->b ^= state->c;
  state->a ^= state->d;
  state->c ^= shifted;
  state->d = state->d << 45 | state->d >> 19;
  return (double)(int64_t)(bits >> 11 | 1) * 0x1p-53;
}

static inline double scattering_cosine(double g, double u) {
  if (g == 0) return 2 * u - 1;
  const double t = (1 - g * g) / (1 - g + 2 * g * u);
  return (1 + g * g - t * t) / (2 * g);
}

struct slab_fates plain_slab(struct slab slab, long photons) {
  xoshiro state = {0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 0x2545f4914f6cdd1d};
  struct slab_fates fates = {0};
  const double bins_per_depth = slab_bins / slab.thickness;
  for (long photon = 0; photon < photons; photon++) {
    double z = 0, mu = 1;
    for (;;) {
      z -= mu * log(uniform(&state));
      if (z < 0) {
        fates.reflected++;
        break;
      }
      if (z > slab.thickness) {
        fates.transmitted++;
        break;
      }
      if (uniform(&state) > slab.albedo) {
        const int bin = (int)(z * bins_per_depth);
        fates.by_depth[bin < slab_bins ? bin : slab_bins - 1]++;
        fates.absorbed++;
        break;
      }
      const double c = scattering_cosine(slab.anisotropy, uniform(&state));
      const double squared = (1 - mu * mu) * (1 - c * c);
      mu = mu * c + sqrt(squared > 0 ? squared : 0) * cos(2 * M_PI * uniform(&state));
    }
  }
  return fates;
}
