// Averages exp(-100 r^2) over points that are uniform in a box, with OpenMP.
//   peak-omp SAMPLES SEED X,Y,Z X,Y,Z THREADS
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// SplitMix64's finaliser. Hashing a counter gives every thread random numbers of its own.
static uint64_t mix(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
  return z ^ (z >> 31);
}

static int read_corner(const char *text, double *x) {
  return sscanf(text, "%lf,%lf,%lf", &x[0], &x[1], &x[2]) == 3;
}

int main(int argc, char **argv) {
  double low[3], high[3];
  if (argc != 6 || !read_corner(argv[3], low) || !read_corner(argv[4], high)) {
    fprintf(stderr, "usage: peak-omp SAMPLES SEED X,Y,Z X,Y,Z THREADS\n");
    return 2;
  }
  const long samples = atol(argv[1]);
  const uint64_t key = mix(strtoull(argv[2], NULL, 10));

  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(atoi(argv[5]))
  for (long i = 0; i < samples; ++i) {
    double r2 = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double u = (mix(key + (3 * i + axis) * 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53;
      const double x = low[axis] + (high[axis] - low[axis]) * u;
      r2 += x * x;
    }
    sum += exp(-100 * r2);
  }
  printf("%ld samples\n%.17g\n", samples, sum / samples);
  return 0;
}
