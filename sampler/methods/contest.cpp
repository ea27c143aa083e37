#include "sampler/methods/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "sampler/replicates.hpp"

namespace dicemill {
namespace {

constexpr std::size_t pilot_replicates = 16;
/// A pilot that is worth fewer samples than this may miss what matters, and boast a small error.
constexpr double fewest_effective_samples = 32;
/// Pilots are noisy, and uniform sampling is the fastest and safest.
constexpr double handicap = 1.2;

struct Entry {
  const Trainer* trainer = nullptr;
  std::vector<OutputEstimate> pilot;
  /// The largest relative error among the outputs.
  double score = 0;
};

/// What one uniform sample is worth, judged by samples that went where the model matters.
double uniform_efficiency(const Lesson& lesson) {
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < lesson.size(); ++i) {
    sum += lesson.weights[i];
    squares += lesson.weights[i] * lesson.weights[i] / lesson.spacings[i];
  }
  return sum == 0 ? 1 : sum * sum / (squares * static_cast<double>(lesson.size()));
}

std::vector<OutputEstimate> run_pilot(Session& session, Round round, std::uint64_t samples) {
  const std::uint64_t length = std::bit_floor(samples / pilot_replicates);
  for (std::size_t i = 0; i < pilot_replicates; ++i) {
    round.strands.push_back({session.fresh_addresses(length), length});
  }
  RoundResult result = session.evaluate(round);
  Shape outputs_only = session.shape();
  outputs_only.slots = outputs_only.outputs;
  Replicates replicates(outputs_only, pilot_replicates);
  for (std::size_t i = 0; i < pilot_replicates; ++i) replicates.add(i, length, result.strands[i]);
  return replicates.outputs();
}

void score(std::vector<Entry>& entries) {
  for (std::size_t output = 0; output < entries.front().pilot.size(); ++output) {
    double size = 0;
    for (const Entry& entry : entries) {
      const Estimate& estimate = entry.pilot[output];
      size = std::max({size, std::fabs(estimate.mean), estimate.error.value_or(0)});
    }
    if (size == 0) continue;
    for (Entry& entry : entries) {
      entry.score = std::max(entry.score, entry.pilot[output].error.value_or(size) / size);
    }
  }
}

}  // namespace

Choice hold_contest(Session& session, const std::vector<std::unique_ptr<Trainer>>& trainers,
                    std::uint64_t samples) {
  std::vector<Entry> entries;
  double efficiency = 1;
  for (const auto& trainer : trainers) {
    if (!trainer->proposal()) continue;
    entries.push_back({trainer.get()});
    efficiency = std::min(efficiency, uniform_efficiency(trainer->last_lesson()));
  }
  if (entries.empty()) return {nullptr, "training found nothing to adapt to"};
  if (efficiency * static_cast<double>(samples) < fewest_effective_samples) {
    return {entries.front().trainer, "uniform samples would seldom reach what matters"};
  }

  entries.emplace_back();
  for (Entry& entry : entries) {
    entry.pilot = run_pilot(
        session, entry.trainer == nullptr ? Round{} : *entry.trainer->proposal(), samples);
  }
  score(entries);
  const Entry& adapted = entries.front();
  const Entry& uniform = entries.back();
  if (adapted.score * handicap >= uniform.score)
    return {nullptr, "in a pilot, adapting did not help"};
  return {adapted.trainer, fmt::format("in a pilot, adapting made the error {:.2g} times smaller",
                                       uniform.score / adapted.score)};
}

}  // namespace dicemill
