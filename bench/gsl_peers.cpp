#include "bench/gsl_peers.hpp"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_monte_plain.h>
#include <gsl/gsl_monte_vegas.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include "common/base/clock.hpp"

namespace dicemill {
namespace {

double gaussian(const double* x, void* /*data*/) {
  constexpr std::array sharpness = {4.0, 3.2, 4.8, 2.4, 5.6, 3.6, 4.4, 4.0};
  constexpr std::array centre = {0.30, 0.62, 0.45, 0.71, 0.38, 0.55, 0.27, 0.66};
  double sum = 0;
  for (std::size_t i = 0; i < 8; ++i) sum += std::pow(sharpness[i] * (x[i] - centre[i]), 2);
  return std::exp(-sum);
}

double asian(const double* x, void* /*data*/) {
  constexpr double spot = 100, strike = 100, rate = 0.05, volatility = 0.2, step = 1.0 / 16;
  double log_return = 0;
  double sum = 0;
  for (std::size_t i = 0; i < 16; ++i) {
    log_return += (rate - volatility * volatility / 2) * step +
                  volatility * std::sqrt(step) * gsl_cdf_ugaussian_Pinv(x[i]);
    sum += log_return;
  }
  return std::exp(-rate) * std::max(spot * std::exp(sum / 16) - strike, 0.0);
}

/// What GSL's integrators have in common.
class Setup {
 public:
  Setup(const Integrand& integrand, unsigned seed)
      : integrand_(integrand), low_(integrand.dimensions, 0), high_(integrand.dimensions, 1) {
    gsl_rng_set(generator_.get(), seed);
  }

  template <typename Integrate, typename State>
  PeerRun run(const Integrate& integrate, std::size_t calls, State* state) {
    gsl_monte_function function{evaluate, integrand_.dimensions, this};
    integrate(&function, low_.data(), high_.data(), function.dim, calls, generator_.get(), state,
              &run_.mean, &run_.error);
    run_.seconds = in_seconds(Clock::now() - start_);
    return run_;
  }

 private:
  static double evaluate(double* x, std::size_t /*dimensions*/, void* self) {
    auto& setup = *static_cast<Setup*>(self);
    ++setup.run_.samples;
    return setup.integrand_.at(x, setup.integrand_.data);
  }

  Integrand integrand_;
  std::vector<double> low_, high_;
  std::unique_ptr<gsl_rng, void (*)(gsl_rng*)> generator_{gsl_rng_alloc(gsl_rng_mt19937),
                                                          gsl_rng_free};
  TimePoint start_ = Clock::now();
  PeerRun run_;
};

}  // namespace

Integrand gaussian_example() { return {8, gaussian}; }

Integrand asian_example() { return {16, asian}; }

PeerRun gsl_plain(const Integrand& integrand, std::size_t samples) {
  const std::unique_ptr<gsl_monte_plain_state, void (*)(gsl_monte_plain_state*)> state(
      gsl_monte_plain_alloc(integrand.dimensions), gsl_monte_plain_free);
  return Setup(integrand, 0).run(gsl_monte_plain_integrate, samples, state.get());
}

PeerRun gsl_vegas(const Integrand& integrand, std::size_t samples, unsigned seed) {
  constexpr std::size_t iterations = 5;  // its default, for each call
  const std::unique_ptr<gsl_monte_vegas_state, void (*)(gsl_monte_vegas_state*)> state(
      gsl_monte_vegas_alloc(integrand.dimensions), gsl_monte_vegas_free);
  Setup setup(integrand, seed);
  setup.run(gsl_monte_vegas_integrate, samples / 8 / iterations, state.get());
  return setup.run(gsl_monte_vegas_integrate, samples / 8 * 7 / iterations, state.get());
}

}  // namespace dicemill
