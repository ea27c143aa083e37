#pragma once

#include <optional>

#include "bench/gsl_peers.hpp"

namespace dicemill {

struct CubaSettings {
  /// 0 for Sobol points; any other value seeds its Mersenne Twister.
  int seed = 1;
  /// It stops at this stated error, or else after this many samples. Its Sobol points break down
  /// if the budget is much larger than this default.
  double rel_error = 0;
  int samples = 500'000'000;
  /// The samples of the first iteration, and how many more each later one gets. The defaults are
  /// those of Cuba's demonstration program.
  int nstart = 1000;
  int nincrease = 500;
};

/// Cuba's Vegas on one core. Nothing if the loader finds no libcuba.so.
std::optional<PeerRun> cuba_vegas(const Integrand& integrand, const CubaSettings& settings);

}  // namespace dicemill
