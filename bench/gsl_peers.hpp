#pragma once

#include <cstddef>

// GSL's integrators with its default generator, and the examples' models as its users would write
// them.

namespace dicemill {

/// On the unit cube.
struct Integrand {
  std::size_t dimensions = 0;
  double (*at)(const double* x, void* data) = nullptr;
  void* data = nullptr;
};

Integrand gaussian_example();
Integrand asian_example();

struct PeerRun {
  double mean = 0;
  double error = 0;
  double samples = 0;
  double seconds = 0;
};

PeerRun gsl_plain(const Integrand& integrand, std::size_t samples);

/// Warms its map up on an eighth of the samples, as GSL's manual advises, and measures with the
/// rest.
PeerRun gsl_vegas(const Integrand& integrand, std::size_t samples, unsigned seed = 0);

}  // namespace dicemill
