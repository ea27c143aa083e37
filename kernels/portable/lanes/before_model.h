// What a model calls when it is compiled for lanes. The generated sizes come before this file, and
// the model after it. kernels/compiler/lanes reads the IR of this build, and knows its names.
#include "../standard.h"

#define DM_GLOBAL

// Each call of a dm_lane_NAME becomes one of dm_row_NAME, for all lanes at once. `convergent` keeps
// the optimiser from copying a call into several branches, which would divide the lanes.
__attribute__((convergent)) double dm_lane_uniform(void);
__attribute__((convergent)) void dm_lane_tally(int slot, double value);
#define dm_uniform(state) ((void)(state), dm_lane_uniform())
#define dm_normal(state) dm_lane_normal_quantile(dm_uniform(state))

#define DM_PURE __attribute__((const))
DM_PURE double dm_lane_exp(double), dm_lane_exp2(double), dm_lane_expm1(double);
DM_PURE double dm_lane_log(double), dm_lane_log2(double), dm_lane_log10(double);
DM_PURE double dm_lane_log1p(double), dm_lane_cbrt(double), dm_lane_normal_quantile(double);
DM_PURE double dm_lane_sin(double), dm_lane_cos(double), dm_lane_tan(double);
DM_PURE double dm_lane_asin(double), dm_lane_acos(double), dm_lane_atan(double);
DM_PURE double dm_lane_sinh(double), dm_lane_cosh(double), dm_lane_tanh(double);
DM_PURE double dm_lane_asinh(double), dm_lane_acosh(double), dm_lane_atanh(double);
DM_PURE double dm_lane_erf(double), dm_lane_erfc(double);
DM_PURE double dm_lane_lgamma(double), dm_lane_tgamma(double);
DM_PURE double dm_lane_pow(double, double), dm_lane_atan2(double, double);
DM_PURE double dm_lane_fmod(double, double), dm_lane_remainder(double, double);

DM_INLINE double dm_pow_in_lanes(double x, double y) {
  return DM_IS_CONSTANT(y) && dm_is_simple_exponent(y) ? dm_simple_pow(x, y) : dm_lane_pow(x, y);
}

#define dm_exp dm_lane_exp
#define dm_exp2 dm_lane_exp2
#define dm_expm1 dm_lane_expm1
#define dm_log dm_lane_log
#define dm_log2 dm_lane_log2
#define dm_log10 dm_lane_log10
#define dm_log1p dm_lane_log1p
#define dm_cbrt dm_lane_cbrt
#define dm_normal_quantile dm_lane_normal_quantile
#define dm_sin dm_lane_sin
#define dm_cos dm_lane_cos
#define dm_tan dm_lane_tan
#define dm_asin dm_lane_asin
#define dm_acos dm_lane_acos
#define dm_atan dm_lane_atan
#define dm_sinh dm_lane_sinh
#define dm_cosh dm_lane_cosh
#define dm_tanh dm_lane_tanh
#define dm_asinh dm_lane_asinh
#define dm_acosh dm_lane_acosh
#define dm_atanh dm_lane_atanh
#define dm_erf dm_lane_erf
#define dm_erfc dm_lane_erfc
#define dm_lgamma dm_lane_lgamma
#define dm_tgamma dm_lane_tgamma
#define dm_pow dm_pow_in_lanes
#define dm_atan2 dm_lane_atan2
#define dm_fmod dm_lane_fmod
#define dm_remainder dm_lane_remainder
#define dm_memset __builtin_memset

// Their sizes let the lanes check every index. None may be empty.
extern const double dm_parameters[DM_PARAMETERS ?: 1], dm_data[DM_DATA_SIZE ?: 1];
extern const double dm_point[DM_AXES ?: 1];
extern double dm_outputs[DM_OUTPUTS];

// Nothing reads it: once the sample is in memory, a pointer to it is slow to follow.
typedef struct dm_state {
  char unused;
} dm_state;

#define DM_DATA(state) dm_data
#define DM_SKIPS_CLEAR_EDGES 1

// The sample is run again by itself, which tells what is wrong.
DM_INLINE double dm_fail_lookup(dm_state* state, int table, double row, double column) {
  __builtin_trap();
}
DM_INLINE void dm_fail_sample(dm_state* state, int number, unsigned long text_size) {
  __builtin_trap();
}

#define dm_add_tally(state, histogram, slot, value) dm_lane_tally(slot, value)

#include "../lookup.h"
