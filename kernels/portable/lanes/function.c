// dm_row_NAME, for the math function that DM_NAME names. It has DM_ARGUMENTS arguments.
#include "../cpu/normals.h"
#include "lanes.h"

#define DM_PASTE(prefix, name) prefix##name
#define DM_JOIN(prefix, name) DM_PASTE(prefix, name)

#if DM_ARGUMENTS == 2
#define DM_ANY(x, y) DM_JOIN(dm_, DM_NAME)(x, y)
#else
#define DM_ANY(x, y) DM_JOIN(dm_, DM_NAME)(x)
#endif

// A vector computes both sides of every branch. So some functions have a shorter way for usual
// arguments, which gives the same bits.
#if defined DM_NAME_log
#define DM_IS_USUAL(x, y) ((x >= DM_SMALLEST_NORMAL) & (x < DM_INFINITY))
#define DM_USUAL(x, y) dm_log_of_form(dm_split_normal(x, 0))
#elif defined DM_NAME_cos
#define DM_IS_USUAL(x, y) (dm_fabs(x) <= DM_LARGEST_USUAL_ANGLE)
#define DM_USUAL(x, y) dm_reduced_cos(dm_reduce_usual_angle(dm_fabs(x)))
#elif defined DM_NAME_sin || defined DM_NAME_tan
#define DM_IS_USUAL(x, y) (dm_fabs(x) <= DM_LARGEST_USUAL_ANGLE)
#define DM_USUAL(x, y) DM_JOIN(dm_reduced_, DM_NAME)(dm_reduce_usual_angle(dm_fabs(x)), x)
#elif defined DM_NAME_pow
#define DM_IS_USUAL(x, y) \
  ((x >= DM_SMALLEST_NORMAL) & (x < DM_INFINITY) & (x != 1) & !dm_is_simple_exponent(y))
#define DM_USUAL(x, y) dm_scaled_exp(1, dm_wide_times(dm_wide_log(x), y))
#endif

static __attribute__((noinline)) void dm_compute(long width, dm_u64 mask, double* restrict results,
                                                 const double* x, const double* y) {
#if defined DM_NAME_fmod || defined DM_NAME_remainder
  // These are loops in the C library.
  DM_EACH_LANE_IN(mask) results[lane] = DM_ANY(x[lane], y[lane]);
#elif defined DM_NAME_normal_quantile
  dm_normals_from(results, x, (width + DM_GROUP - 1) & -DM_GROUP);
#else
#ifdef DM_USUAL
  dm_u64 unusual = 0;
  DM_EACH_LANE_UP_TO(width) {
    const dm_u64 bit = dm_lane_bits[lane];
    unusual |= DM_IS_USUAL(x[lane], y[lane]) ? 0 : bit;
    results[lane] = DM_USUAL(x[lane], y[lane]);
  }
  if (!(unusual & mask)) return;
#endif
  DM_EACH_LANE_UP_TO(width) results[lane] = DM_ANY(x[lane], y[lane]);
#endif
}

void DM_JOIN(dm_row_, DM_NAME)(const dm_lanes* lanes, dm_u64 mask, double* results, const double* x
#if DM_ARGUMENTS == 2
                               ,
                               const double* y) {
#else
) {
  const double* y = x;
#endif
  if (!DM_IS_SPARSE(mask, lanes->width)) return dm_compute(lanes->width, mask, results, x, y);
  _Alignas(64) double few_x[DM_FEW] = {0}, few_y[DM_FEW] = {0}, few[DM_FEW];
  long count = 0;
  DM_EACH_LANE_IN(mask) {
    if (DM_ARGUMENTS == 2) few_y[count] = y[lane];
    few_x[count++] = x[lane];
  }
  dm_compute(count, (1ul << count) - 1, few, few_x, few_y);
  count = 0;
  DM_EACH_LANE_IN(mask) results[lane] = few[count++];
}
