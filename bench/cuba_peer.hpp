#pragma once

#include <optional>

#include "bench/gsl_peers.hpp"

namespace dicemill {

/// Cuba's Vegas with its Sobol points (seed 0) or its Mersenne Twister, on one core, until its
/// stated relative error or the budget is reached. Nothing if the loader finds no libcuba.so.
std::optional<PeerRun> cuba_vegas(const Integrand& integrand, double rel_error, int samples,
                                  int seed);

}  // namespace dicemill
