#include "sampler/calls/serving_checks.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "sampler/calls/program_files.hpp"

namespace dicemill {
namespace {

// A probed point is evaluated three times. A point of a sweep gets enough of them for a sign test,
// a share of its samples, and what a cheap program does in a moment: a rare event takes many.
constexpr double fewest_probes = 48;
constexpr double probes_per_sample = 1.0 / 256;
constexpr double seconds_of_probes = 0.01;

}  // namespace

double ServingChecks::share_for(std::uint64_t items) const {
  const auto count = static_cast<double>(items);
  const double cheap = seconds_ > 0 ? seconds_of_probes * served_ / seconds_ : 0;
  const double wanted = fewest_probes + probes_per_sample * (served_ + count) + cheap;
  return std::clamp((wanted - probed_) / count, 0.0, 1.0);
}

void ServingChecks::add(const ProbeReport& report, std::uint64_t items, double seconds) {
  served_ += static_cast<double>(items);
  probed_ += static_cast<double>(report.probed);
  seconds_ += seconds;
  Tests& tests = tests_.at(report.variant);
  tests.batches.merge(report.batches);
  tests.starts.merge(report.starts);
  const auto refuse = [&](const char* cause) {
    throw InputError(
        "{} {}; its points are not independent, so no error can be estimated; take each point's "
        "random numbers from its own seed (`seeds[i]`), and start a new run",
        name_program(model_, report.variant), cause);
  };
  // A seed from the clock repeats in some probes only, which the others would drown.
  if (tests.batches.is_significant() || report.batches.is_significant()) {
    refuse(
        "repeats its random numbers in every batch, as if it seeded its generator anew for each, "
        "from a constant or the clock");
  }
  if (tests.starts.is_significant() || report.starts.is_significant()) {
    refuse(
        "repeats its random numbers each time that it starts, as if it seeded its generator from a "
        "constant or the clock, so its copies share them");
  }
}

}  // namespace dicemill
