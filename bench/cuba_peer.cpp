#include "bench/cuba_peer.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "common/base/clock.hpp"

namespace dicemill {
namespace {

using Callback = int (*)(const int*, const double*, const int*, double*, void*, const int*);
// Debian has no Cuba, so the library is loaded at run time. This declaration follows cuba.h.
using Vegas = void (*)(int dimensions, int outputs, Callback, void* data, int points_per_call,
                       double rel_error, double abs_error, int flags, int seed, int fewest,
                       int most, int first_iteration, int increase, int batch, int grid,
                       const char* state_file, void* workers, int* spent, int* failed,
                       double* means, double* errors, double* probabilities);

int evaluate(const int* dimensions, const double* x, const int* /*outputs*/, double* values,
             void* data, const int* points) {
  const auto& integrand = *static_cast<const Integrand*>(data);
  for (int i = 0; i < *points; ++i)
    values[i] = integrand.at(x + static_cast<std::ptrdiff_t>(i) * *dimensions, integrand.data);
  return 0;
}

}  // namespace

std::optional<PeerRun> cuba_vegas(const Integrand& integrand, const CubaSettings& settings) {
  static void* const library = dlopen("libcuba.so", RTLD_NOW);
  if (library == nullptr) return std::nullopt;
  setenv("CUBACORES", "0", 1);
  PeerRun run;
  int spent = 0;
  int failed = 0;
  double probability = 0;
  const auto start = Clock::now();
  reinterpret_cast<Vegas>(dlsym(library, "Vegas"))(
      static_cast<int>(integrand.dimensions), 1, evaluate, const_cast<Integrand*>(&integrand), 1000,
      settings.rel_error, 0, 0, settings.seed, 0, settings.samples, settings.nstart,
      settings.nincrease, 1000, 0, nullptr, nullptr, &spent, &failed, &run.mean, &run.error,
      &probability);
  run.samples = static_cast<double>(spent);
  run.seconds = in_seconds(Clock::now() - start);
  return run;
}

}  // namespace dicemill
