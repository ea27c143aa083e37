#include "bench/gsl_peers.hpp"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_monte_plain.h>
#include <gsl/gsl_monte_vegas.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <vector>

#include "base/clock.hpp"

namespace dicemill {
namespace {

double gaussian(double* x, std::size_t /*dimensions*/, void* calls) {
  constexpr std::array sharpness = {4.0, 3.2, 4.8, 2.4, 5.6, 3.6, 4.4, 4.0};
  constexpr std::array centre = {0.30, 0.62, 0.45, 0.71, 0.38, 0.55, 0.27, 0.66};
  ++*static_cast<std::size_t*>(calls);
  double sum = 0;
  for (std::size_t i = 0; i < 8; ++i) sum += std::pow(sharpness[i] * (x[i] - centre[i]), 2);
  return std::exp(-sum);
}

double asian(double* x, std::size_t /*dimensions*/, void* calls) {
  constexpr double spot = 100, strike = 100, rate = 0.05, volatility = 0.2, step = 1.0 / 16;
  ++*static_cast<std::size_t*>(calls);
  double log_return = 0;
  double sum = 0;
  for (std::size_t i = 0; i < 16; ++i) {
    log_return += (rate - volatility * volatility / 2) * step +
                  volatility * std::sqrt(step) * gsl_cdf_ugaussian_Pinv(x[i]);
    sum += log_return;
  }
  return std::exp(-rate) * std::max(spot * std::exp(sum / 16) - strike, 0.0);
}

template <typename Integrate, typename State>
PeerRun timed(gsl_monte_function model, std::size_t calls_asked, const Integrate& integrate,
              State* (*allocate)(std::size_t), void (*release)(State*)) {
  std::size_t calls = 0;
  model.params = &calls;
  std::vector<double> low(model.dim, 0);
  std::vector<double> high(model.dim, 1);
  const std::unique_ptr<gsl_rng, void (*)(gsl_rng*)> generator(gsl_rng_alloc(gsl_rng_mt19937),
                                                               gsl_rng_free);
  const std::unique_ptr<State, void (*)(State*)> state(allocate(model.dim), release);
  double mean = 0;
  double error = 0;
  const auto start = Clock::now();
  integrate(&model, low.data(), high.data(), model.dim, calls_asked, generator.get(), state.get(),
            &mean, &error);
  return {mean, static_cast<double>(calls), in_seconds(Clock::now() - start)};
}

}  // namespace

PeerRun gsl_vegas_gaussian(std::size_t samples) {
  constexpr std::size_t default_iterations = 5;
  return timed({gaussian, 8, nullptr}, samples / default_iterations, gsl_monte_vegas_integrate,
               gsl_monte_vegas_alloc, gsl_monte_vegas_free);
}

PeerRun gsl_plain_asian(std::size_t samples) {
  return timed({asian, 16, nullptr}, samples, gsl_monte_plain_integrate, gsl_monte_plain_alloc,
               gsl_monte_plain_free);
}

}  // namespace dicemill
