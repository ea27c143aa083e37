#pragma once

#include <cstddef>

// The examples' models for GSL, as its users would write them, with its default generator.

namespace dicemill {

struct PeerRun {
  double mean = 0;
  double samples = 0;
  double seconds = 0;
};

/// examples/gaussian.c under gsl_monte_vegas.
PeerRun gsl_vegas_gaussian(std::size_t samples);

/// examples/asian.c under gsl_monte_plain.
PeerRun gsl_plain_asian(std::size_t samples);

}  // namespace dicemill
