// Makes a model into plain C, with xoshiro256++ and libm. plain_model.py defines PEER_PARAMETERS,
// PEER_OUTPUTS and PEER_BINS above this header, and adds the tables, tallies and model below it.
#ifndef BENCH_PEERS_PLAIN_MODEL_H
#define BENCH_PEERS_PLAIN_MODEL_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PEER_INLINE static inline __attribute__((always_inline))
#define PEER_FIELD(name) double name;

typedef struct {
  uint64_t a, b, c, d;
  double spare;
  int has_spare;
} peer_generator;

typedef struct Sample {
  struct {
    PEER_PARAMETERS(PEER_FIELD)
  } param;
  struct peer_outputs {
    PEER_OUTPUTS(PEER_FIELD)
  } out;
  peer_generator* generator;
} Sample;

// On (0, 1), from Blackman and Vigna's xoshiro256++.
PEER_INLINE double peer_uniform(peer_generator* g) {
  const uint64_t sum = g->a + g->d, bits = (sum << 23 | sum >> 41) + g->a, shifted = g->b << 17;
  g->c ^= g->a;
  g->d ^= g->b;
  g->b ^= g->c;
  g->a ^= g->d;
  g->c ^= shifted;
  g->d = g->d << 45 | g->d >> 19;
  return (double)(int64_t)(bits >> 11 | 1) * 0x1p-53;
}

// Marsaglia's polar method, which makes two at a time.
PEER_INLINE double peer_normal(peer_generator* g) {
  g->has_spare = !g->has_spare;
  if (!g->has_spare) return g->spare;
  double x, y, squared;
  do {
    x = 2 * peer_uniform(g) - 1;
    y = 2 * peer_uniform(g) - 1;
    squared = x * x + y * y;
  } while (squared >= 1);
  const double scale = sqrt(-2 * log(squared) / squared);
  g->spare = y * scale;
  return x * scale;
}

// The last of the values, `stride` apart, that is at most `at`. The first must be.
PEER_INLINE long peer_search(const double* values, long count, long stride, double at) {
  long low = 0;
  for (; count > 1; count -= count / 2) {
    if (values[(low + count / 2) * stride] <= at) low += count / 2;
  }
  return low;
}

PEER_INLINE double peer_interpolate(const double* cells, long rows, long columns, long column,
                                    double at) {
  const double* last = cells + (rows - 1) * columns;
  if (at < cells[0]) return cells[column];
  if (at >= last[0]) return last[column];
  const double* row = cells + peer_search(cells, rows, columns, at) * columns;
  const double* next = row + columns;
  return row[column] + (at - row[0]) / (next[0] - row[0]) * (next[column] - row[column]);
}

// A position's bin on one axis, or -1 if it is outside.
PEER_INLINE long peer_even_bin(double low, double high, long bins, double at) {
  const double place = (at - low) * (bins / (high - low));
  return place >= 0 && place < bins ? (long)place : -1;
}

PEER_INLINE long peer_uneven_bin(const double* edges, long bins, double at) {
  return at >= edges[0] && at < edges[bins] ? peer_search(edges, bins, 1, at) : -1;
}

static double peer_bins[PEER_BINS];

// Inlined, so that the generator can stay in registers.
PEER_INLINE void model(Sample* s);

// The parameters come at run time, as they do in Dicemill.
__attribute__((visibility("default"))) void peer_run(long samples, const double* parameters,
                                                     double* sums, double* squares, double* bins) {
  peer_generator generator = {0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb,
                              0x2545f4914f6cdd1d};
  Sample s = {.generator = &generator};
  memcpy(&s.param, parameters, sizeof s.param);
  memset(peer_bins, 0, sizeof peer_bins);
  struct peer_outputs sum = {0}, square = {0};
  for (long i = 0; i < samples; i++) {
    s.out = (struct peer_outputs){0};
    model(&s);
#define PEER_ADD(name) sum.name += s.out.name, square.name += s.out.name * s.out.name;
    PEER_OUTPUTS(PEER_ADD)
  }
  memcpy(sums, &sum, sizeof sum);
  memcpy(squares, &square, sizeof square);
  memcpy(bins, peer_bins, sizeof peer_bins);
}

#define uniform(s) peer_uniform((s)->generator)
#define normal(s) peer_normal((s)->generator)
#define tally(s, name, ...) peer_tally_##name(__VA_ARGS__)
#define rows(s, name) ((int)(sizeof peer_table_##name / sizeof *peer_table_##name))
#define table(s, name, row, column) peer_table_##name[(long)(row)][(long)(column)]
#define interpolate(s, name, column, at)                            \
  peer_interpolate((const double*)peer_table_##name, rows(s, name), \
                   sizeof *peer_table_##name / sizeof(double), column, at)

// What a model has and C17 lacks. In GNU C, names such as `gamma` and `y0` would be taken.
double gsl_cdf_ugaussian_Pinv(double);
#define normal_quantile(p) gsl_cdf_ugaussian_Pinv(p)
#define abs(x) _Generic((x), double : fabs, float : fabsf, long : labs, default : abs)(x)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI (1 / M_PI)
#define M_2_PI (2 / M_PI)
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 (M_SQRT2 / 2)

#endif
