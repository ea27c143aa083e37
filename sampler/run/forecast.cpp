#include "sampler/run/forecast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/readable.hpp"

namespace dicemill {

void Forecast::complete(Progress& progress) {
  constexpr double shortest_step = 0.25;
  constexpr std::size_t history_length = 40;
  const auto samples = static_cast<double>(progress.samples);
  // Compiling and replaying are no part of the rate.
  const bool was_replaying = std::exchange(is_replaying_, progress.is_replaying);
  if (samples == 0 || was_replaying) history_ = {{progress.seconds, samples}};
  if (samples > history_.back().second &&
      progress.seconds > history_.back().first + shortest_step) {
    history_.emplace_back(progress.seconds, samples);
  }
  // Nor are the first, tiny rounds.
  while (history_.size() > history_length ||
         (history_.size() > 2 && history_.front().first < progress.seconds / 2)) {
    history_.pop_front();
  }
  const auto [then, samples_then] = history_.front();
  progress.rate = (samples - samples_then) / std::max(progress.seconds - then, 1e-3);
  if (progress.is_replaying || progress.rate <= 0) return;
  double left = (progress.expected_samples.value_or(HUGE_VAL) - samples) / progress.rate;
  if (progress.time_limit) left = std::min(left, *progress.time_limit - progress.seconds);
  if (std::isfinite(left)) progress.seconds_left = std::max(left, 0.0);
}

wire::JobOutlook outlook_of(const Progress& progress) {
  wire::JobOutlook outlook;
  for (std::size_t i = 0; i < progress.outputs.size(); ++i) {
    const Estimate& output = progress.outputs[i];
    if (i == 0) outlook.summary = fmt::format("{} {}", progress.names[0], readable(output));
    if (output.error) outlook.estimates.push_back({progress.names[i], output.mean, *output.error});
  }
  if (progress.points > 1) {
    outlook.summary =
        fmt::format("point {}/{}  {}", progress.point + 1, progress.points, outlook.summary);
  }
  const auto left = progress.seconds_left;
  if (!left || progress.outputs.empty()) return outlook;
  // The points to come are taken to be like this one.
  const double spent = static_cast<double>(progress.samples) / progress.rate;
  const auto later_points = static_cast<double>(progress.points - progress.point - 1);
  outlook.foreseen = true;
  outlook.seconds_left = *left + later_points * (spent + *left);
  outlook.fraction = (static_cast<double>(progress.point) + spent / (spent + *left)) /
                     static_cast<double>(progress.points);
  return outlook;
}

}  // namespace dicemill
