#include "bench/cuba_peer.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/clock.hpp"

namespace dicemill {
namespace {

using Count = long long;
using Callback = int (*)(const int*, const double*, const int*, double*, void*, const Count*);
// Debian has no Cuba, so it is looked for when the benchmark runs, and this stands for its header.
using Vegas = void (*)(int dimensions, int outputs, Callback, void* data, Count points_per_call,
                       double rel_error, double abs_error, int flags, int seed, Count fewest,
                       Count most, Count first_iteration, Count increase, Count batch, int grid,
                       const char* state_file, void* workers, Count* spent, int* failed,
                       double* means, double* errors, double* probabilities);

int evaluate(const int* dimensions, const double* x, const int* /*outputs*/, double* values,
             void* data, const Count* points) {
  const auto& integrand = *static_cast<const Integrand*>(data);
  for (Count i = 0; i < *points; ++i) values[i] = integrand.at(x + i * *dimensions, integrand.data);
  return 0;
}

}  // namespace

std::optional<PeerRun> cuba_vegas(const Integrand& integrand, double rel_error,
                                  std::int64_t samples, int seed) {
  static void* const library = dlopen("libcuba.so", RTLD_NOW);
  if (library == nullptr) return std::nullopt;
  setenv("CUBACORES", "0", 1);
  // The iteration sizes are those of Cuba's own demonstration.
  PeerRun run;
  Count spent = 0;
  int failed = 0;
  double probability = 0;
  const auto start = Clock::now();
  reinterpret_cast<Vegas>(dlsym(library, "llVegas"))(
      static_cast<int>(integrand.dimensions), 1, evaluate, const_cast<Integrand*>(&integrand), 1000,
      rel_error, 0, 0, seed, 0, samples, 1000, 500, 1000, 0, nullptr, nullptr, &spent, &failed,
      &run.mean, &run.error, &probability);
  run.samples = static_cast<double>(spent);
  run.seconds = in_seconds(Clock::now() - start);
  return run;
}

}  // namespace dicemill
