#include "kernels/cpu/timing_run.hpp"

#include <unistd.h>

#include <cmath>

#include "common/base/clock.hpp"
#include "kernels/cpu/child_run.hpp"
#include "kernels/cpu/evaluator.hpp"

namespace dicemill {

std::optional<PaceRates> time_paces(const VariantFiles& files,
                                    const std::vector<double>& parameters) {
  constexpr double enough_seconds = 0.1, patience_seconds = 1;
  const ModelObject object(files.at("code"));
  const std::string data = read_file(files.at("data"));
  Evaluator evaluator(object, decode_shape(read_file(files.at("shape"))),
                      reinterpret_cast<const double*>(data.data()));
  const Round round{.parameters = parameters};
  evaluator.set_round(round);

  const auto rates = in_shared_memory<PaceRates>();
  const bool finished = finishes_in_child([&] {
    const Guard guard(patience_seconds);
    Guard::unblock_ticks();
    const auto seconds_for = [&](std::uint64_t samples, Pace pace) {
      const TimePoint start = Clock::now();
      const bool fails = evaluator.run(guard, {.samples = samples}, pace, nullptr).has_value();
      if (fails && pace != Pace::across_lanes) _exit(1);
      return fails ? HUGE_VAL : in_seconds(Clock::now() - start);
    };
    std::uint64_t samples = DM_LANES;
    double seconds = 0;
    while ((seconds = seconds_for(samples, Pace::by_block)) < enough_seconds) samples *= 2;
    rates->without_lanes = static_cast<double>(samples) / seconds;
    if (object.evaluate_strip == nullptr) return;
    rates->with_lanes = static_cast<double>(samples) / seconds_for(samples, Pace::across_lanes);
  });
  return finished ? std::optional(*rates) : std::nullopt;
}

}  // namespace dicemill
