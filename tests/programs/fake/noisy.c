// A user's program whose mean is SCALE * x, with noise from a generator that it seeds well or
// badly.
//
//   noisy SEEDING NOISE SCALE                serves points
//   noisy SEEDING NOISE SCALE SEED LO HI     is called
#include <dicemill/serve.h>
#include <sys/random.h>
#include <time.h>

static const char* seeding;
static const char* noise;
static uint64_t state;

static int is(const char* one, const char* other) { return strcmp(one, other) == 0; }

// SplitMix64.
static double uniform(void) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static uint64_t entropy(void) {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits) abort();
  return bits;
}

// Its mean is 1.
static double factor(void) {
  if (is(noise, "none")) return 1;
  if (is(noise, "last-digits")) return 1 + 1e-15 * uniform();
  if (is(noise, "coin")) return uniform() < 0.5 ? 0 : 2;
  if (is(noise, "rare")) return uniform() < 0.01 ? 100 : 0;
  return 0.5 + uniform();
}

static void serve(double scale) {
  state = is(seeding, "constant-at-start") ? 42 : entropy();
  dicemill_points batch = {0};
  while (dicemill_next_points(&batch)) {
    if (is(seeding, "constant")) state = 42;
    if (is(seeding, "clock")) state = (uint64_t)time(NULL);
    if (is(seeding, "first-seed")) state = (uint64_t)batch.seeds[0];
    for (int64_t i = 0; i < batch.count; i++) {
      if (is(seeding, "seed")) state = (uint64_t)batch.seeds[i];
      batch.out[i] = scale * batch.x[i] * factor();
    }
  }
}

static uint64_t state_of_call(uint64_t seed, double low) {
  if (is(seeding, "clock")) return (uint64_t)time(NULL);
  if (is(seeding, "clock-and-box")) return (uint64_t)time(NULL) + (uint64_t)(1e6 * low);
  if (is(seeding, "clock-and-seed")) return (uint64_t)time(NULL) + seed;
  if (is(seeding, "low-byte")) return seed & 0xff;
  if (is(seeding, "high-bits")) return seed >> 25;
  if (is(seeding, "remainder")) return seed % 61;
  return is(seeding, "entropy") ? entropy() : seed;
}

int main(int argc, char** argv) {
  seeding = argv[1];
  noise = argv[2];
  const double scale = atof(argv[3]);
  if (argc == 4) {
    serve(scale);
    return 0;
  }
  const double low = atof(argv[5]);
  state = state_of_call(strtoull(argv[4], NULL, 10), low);
  printf("%.17g\n", scale * (low + atof(argv[6])) / 2 * factor());
}
