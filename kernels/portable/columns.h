// Columns: further outputs that are made from a model's own, and whose means give its statistics.
// Each has a centre and a scale, which the sampler chooses. See docs/internals/statistics.md.
#ifndef DM_COLUMNS_H
#define DM_COLUMNS_H

#include "math.h"

// With d = (output - centre) * scale:
enum {
  DM_DEVIATION,  // d
  DM_SQUARE,     // d * d
  DM_BEYOND,     // 1 if d > 0. It also has a grid.
  DM_EXCESS,     // d if d > 0
  DM_EXP,        // exp(d) in the output's own place, or with a scale of 0 the output as it is
};

// A logarithm is squeezed beyond these, so that a search far from the peak still sees a slope. The
// centre puts the mean's logarithm near DM_LOG_MEAN, which leaves room above it for the samples
// with the smallest weights.
#define DM_LOG_FLOOR (-600.0)
#define DM_LOG_MEAN (-240.0)
#define DM_LOG_CEILING 500.0
#define DM_LOG_SQUEEZE 5.0
// What stands for the logarithm of zero among raw values, which must be finite.
#define DM_LOG_OF_ZERO (-0x1.fffffffffffffp1023)

DM_INLINE double dm_column(int kind, double output, double centre, double scale) {
  const double d = (output - centre) * scale;
  if (kind == DM_DEVIATION) return d;
  if (kind == DM_SQUARE) return d * d;
  if (kind != DM_EXP) return !dm_isfinite(output) ? DM_NAN : d <= 0 ? 0 : kind == DM_EXCESS ? d : 1;

  const double inside = dm_clamp(d, DM_LOG_FLOOR, DM_LOG_CEILING);
  const double beyond = DM_LOG_SQUEEZE * dm_log1p(dm_fabs(d - inside) / DM_LOG_SQUEEZE);
  const double value =
      dm_exp(d < inside ? inside - beyond : inside + (beyond < 100 ? beyond : 100));
  if (!(output < DM_INFINITY)) return output;
  return scale != 0 ? value : output > DM_LOG_OF_ZERO ? output : DM_LOG_OF_ZERO;
}

// What the squeeze has taken from a logarithm that came out as this.
DM_INLINE double dm_squeezed_away(double logarithm) {
  const double beyond = logarithm - dm_clamp(logarithm, DM_LOG_FLOOR, DM_LOG_CEILING);
  return dm_copysign(DM_LOG_SQUEEZE * dm_expm1(dm_fabs(beyond) / DM_LOG_SQUEEZE), beyond) - beyond;
}

// A grid is a histogram of d. Its middle bin is for the centre alone. To either side, bins widen
// with the distance, DM_GRID_STEPS to an octave, from 2^-13 to an outer edge near 64.
#define DM_GRID_STEPS 8
#define DM_GRID_SIDE 128
#define DM_GRID_MIDDLE (DM_GRID_SIDE + 1)
#define DM_GRID_BINS (2 * DM_GRID_MIDDLE + 1)
#define DM_GRID_FINENESS 1024.0

// 0, which nothing reads, if the output is not finite.
DM_INLINE int dm_grid_bin(double output, double centre, double scale) {
  const double d = (output - centre) * scale;
  const double place = 1 + dm_fabs(d) * DM_GRID_FINENESS;
  const int step = 1 + (int)((dm_bits(place < 0x1p16 ? place : 0x1p16) - dm_bits(1.0)) >> 49);
  return !dm_isfinite(output) ? 0 : DM_GRID_MIDDLE + (d > 0 ? step : d < 0 ? -step : 0);
}

#endif
