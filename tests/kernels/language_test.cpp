#include <doctest/doctest.h>

#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

using Values = std::vector<double>;

std::string saved_on_windows(std::string_view text) {
  std::string saved = "\xef\xbb\xbf";
  for (const char byte : text) saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  return saved;
}

constexpr const char* own_header = R"(#pragma once
#define SQUARE(v) \
  ((v) * (v))
typedef struct { double x, y; } float2;
typedef enum { read_only, image2d_t = 5 } uint;
extern int never_defined;
static double never_used;
inline double dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
static __inline__ double length(float2 v) { return sqrt(dot(v, v)); }
)";

constexpr const char* ordinary_c = R"(#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>
#include "own.h"
#include "own.h"
extern double cos(double);
static const double first[] = {1, 2}, second[] = {30, 40};
const int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
static const struct { char name[4]; double mass; } atoms[] = {{"H", 1}, {.name = "He", .mass = 4}};

// The model's own functions and constants, under names that are also ours.
static int round(double v) { return 100; }
double erf(double a, double b) { return a - b; }
static double normal(Sample *s, double mean) { return mean + (uniform(s) > 0); }
static float expf(float v) { return v + 1; }
static double interpolate(double a, double b, double t) { return a + t * (b - a); }
static const double cbrt = 1000, dm_scale = 2;

static double total(const double *values, size_t count) {
  register double sum = 0;
#pragma omp simd
  while (count--) sum += *values++;
  return sum;
}

void model(Sample *s) {
  const int one = (int)s->param.local;  // unknown while compiling
  float2 v = {3 * one, 4};
  uint kind = image2d_t;
  s->out.half = length(v) + SQUARE(kind);

  static const double inner[] = {500, 600}, more[2][1] = {{7000}, {8000}};
  s->out.floor = first[one] + second[one] + inner[one] + more[one][0] + floor(s->param.exp);
  s->out.kernel = grid[one][2] + atoms[one].mass + (atoms[one].name[1] == 'e') + total(inner, 2);

  double half = 1, local = 2, kernel = 3, global = 4, constant = 5, step = 6, private = 7, π = 8;
  double uniform = uniform(s), table[2] = {0, table(s, data, 0, 1)}, u_half = 9, dm_state = 10;
  s->out.dm_dt = half + local + kernel + global + constant + step + private + π + u_half + dm_state +
                 (uniform < 1) + table[one];

  s->out.own = round(0) + erf(5, 3) + normal(s, 10) + expf(1) + interpolate(0, 8, 0.5) + cbrt * dm_scale;

  long long big = 1LL << (39 + one);
  unsigned long long int bits = ULLONG_MAX * one;
  uint32_t wraps = UINT32_MAX + 2u * one;
  bool yes = 0.5 * one;
  s->out.whole = big + (bits >> 60) + wraps + yes + (INT64_C(1) << 32) + (INT_MAX == 2147483647);

  float third = 1.0f / (3 * one);
  s->out.single = third;
  s->out.sizes = abs(-1.5 * one) + abs(-2 * one) + llabs(-big) / big + sqrtf(16) + DBL_EPSILON * 0x1p52 * cos(0);

  double a[3], b[3];
  memset(a, 0, sizeof a);
  a[one] = 2;
  memcpy(b, a, sizeof a);
  union { double real; uint64_t bits; } pun = {b[1]};
  switch (one) {
    case 1: s->out.flow = total(b, 3) + (pun.bits >> 62); goto done;
    default: s->out.flow = -1;
  }
  s->out.flow = -2;
done:;
}
)";

TEST_CASE("ordinary C gives the same known values on the CPU and on OpenCL") {
  TestModel model(
      saved_on_windows(ordinary_c),
      {.parameters = {{"local"}, {"exp"}},
       .tables = {{"data", 2, {0, 100}}},
       .outputs = {"half", "floor", "kernel", "dm_dt", "own", "whole", "single", "sizes", "flow"}},
      "my \"modèles\"/ölçüm 1.c");
  model.write("own.h", saved_on_windows(own_header));
  REQUIRE(model.verdict() == "accepted");
  const Values expected = {30, 8643, 1111, 156, 2119, 0x1p40 + 0x1p32 + 18, 1.0F / 3, 9.5, 3};
  for (const Device& device : {find_cpu(), opencl_device()}) {
    CAPTURE(device.id);
    CHECK(run_round(*model.load(device), values_round(1, {1, 1.5})).values == expected);
  }
}

TEST_CASE("C that OpenCL cannot express runs on the CPU") {
  TestModel model(R"(
    static const char *names[] = {"alpha", "beta"};
    static const double weights[] = {1, 2, 3};
    static double last(const double *values, int count) { return values[count - 1]; }
    static double twice(Sample *s) { return 2 * s->param.n; }
    static double (*const rules[])(Sample *) = {twice};
    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    void model(Sample *s) {
      int n = s->param.n;
      double squares[n];
      for (int i = 0; i < n; i++) squares[i] = i * i;
      s->out.value = last(weights, 3) + last(squares, n) + rules[0](s) + fibonacci(n) + (names[n / 10][0] == 'b');
    })",
                  {.parameters = {{"n"}}});
  CHECK(model.verdict().starts_with("cpu only: model.c:"));
  CHECK_FALSE(model.compiled().needs_for(opencl_device().tags));
  CHECK(run_round(*model.load(find_cpu()), values_round(1, {10})).values ==
        Values{3 + 81 + 20 + 55 + 1});
}

TEST_CASE("an expression names inputs and parameters bare") {
  TestModel model("", {.expression = "floor(x[0] / 4) + 10 * ceil(load) + gamma + s->param.x + DIM",
                       .bounds = {{4, 8}},
                       .inputs = {{"load", Distribution::uniform, 1, 2}},
                       .parameters = {{"gamma"}, {"x"}}});
  CHECK(run_round(*model.load(find_cpu()), values_round(2, {100, 1000})).values ==
        Values(2, 4 * 1122));
}

TEST_CASE("a model may have 4,096 dimensions and 4,096 outputs") {
  Model job{.bounds = std::vector<Bounds>(4096), .outputs = {}};
  Values expected;
  for (int i = 0; i < 4096; ++i) {
    job.outputs.push_back("y" + std::to_string(i));
    expected.push_back(i % 2 == 0 ? i : 0);
  }
  TestModel model(R"(void model(Sample *s) {
    for (int i = 0; i < DIM; i += 2) (&s->out.y0)[i] = floor(i + s->x[i]);
  })",
                  job);
  for (const Device& device : {find_cpu(), opencl_device()}) {
    CHECK(bool(run_round(*model.load(device), values_round(1)).values == expected));
  }
}

TEST_CASE("a model with floats needs a device that rounds them as a CPU does") {
  TestModel model("void model(Sample *s) { float u = uniform(s); s->out.value = u / 3; }");
  CHECK_FALSE(model.compiled().needs_for({"opencl"}));
  CHECK(model.compiled().needs_for({"opencl", "opencl-exact-float"}));
}

}  // namespace
}  // namespace dicemill
