#include "sampler/methods/contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sampler/methods/weights.hpp"
#include "sampler/replicates.hpp"

namespace dicemill {
namespace {

constexpr std::size_t pilot_replicates = 16;
/// A proposal that misses this much more than the best one is not worth a pilot.
constexpr double hopeless_share = 0.1;
constexpr double outclassing = 5;

struct Entry {
  const Trainer* trainer = nullptr;
  Round proposal;
  /// A pilot that misses a peak boasts a small error, so this counts as error too.
  double missed = 0;
  std::vector<OutputEstimate> pilot;
  /// The largest relative error among the outputs.
  double error = 0;

  [[nodiscard]] std::string name() const { return trainer == nullptr ? "sobol" : trainer->name(); }

  /// Pilots are noisy, so a proposal that costs more time must win clearly.
  [[nodiscard]] double score() const {
    if (proposal.mixture.components > 0) return 1.3 * error;
    return proposal.map.bins > 0 ? 1.1 * error : error;
  }
};

std::vector<OutputEstimate> run_pilot(Session& session, Round round, std::uint64_t length) {
  for (std::size_t i = 0; i < pilot_replicates; ++i) {
    round.strands.push_back({session.fresh_addresses(std::uint64_t{1} << 32U), length});
  }
  const RoundResult result = session.evaluate(round);
  Shape outputs_only = session.shape();
  outputs_only.slots = outputs_only.outputs;
  Replicates replicates(outputs_only, pilot_replicates);
  for (std::size_t i = 0; i < pilot_replicates; ++i) replicates.add(i, length, result.strands[i]);
  return replicates.findings().outputs;
}

void find_errors(std::vector<Entry>& entries) {
  for (std::size_t output = 0; output < entries.front().pilot.size(); ++output) {
    double size = 0;
    for (const Entry& entry : entries) {
      const Estimate& estimate = entry.pilot[output];
      size = std::max({size, std::fabs(estimate.mean), estimate.error.value_or(0)});
    }
    if (size == 0) continue;
    for (Entry& entry : entries) {
      entry.error = std::max(entry.error, entry.pilot[output].error.value_or(size) / size);
    }
  }
}

/// Each output's mean size, as a lesson estimates it.
std::vector<double> sizes_in(const Lesson& lesson) {
  std::vector<double> sizes(lesson.values.size() / lesson.size());
  for (std::size_t i = 0; i < lesson.values.size(); ++i) {
    sizes[i % sizes.size()] += std::fabs(lesson.values[i]) / static_cast<double>(lesson.size());
  }
  return sizes;
}

/// How much a lesson found, beside the one that found most, of the output that it did best on.
double share_found(const Lesson& lesson, const std::vector<Trainer*>& trainers) {
  const std::vector<double> own = sizes_in(lesson);
  std::vector<double> most = own;
  for (const Trainer* trainer : trainers) {
    if (trainer->last_lesson().size() == 0) continue;
    const std::vector<double> other = sizes_in(trainer->last_lesson());
    for (std::size_t i = 0; i < most.size(); ++i) most[i] = std::max(most[i], other[i]);
  }
  double share = 0;
  for (std::size_t i = 0; i < most.size(); ++i) {
    if (own[i] > 0) share = std::max(share, own[i] / most[i]);
  }
  return share;
}

}  // namespace

double share_out_of_reach(const Trainer* trainer, const std::vector<Trainer*>& trainers,
                          std::uint64_t samples) {
  double worst = 0;
  for (const Trainer* witness : trainers) {
    const Lesson& lesson = witness->last_lesson();
    double total = std::accumulate(lesson.weights.begin(), lesson.weights.end(), 0.0);
    if (witness == trainer || total == 0 || witness->has_strayed()) continue;
    total /= share_found(lesson, trainers);
    const auto own = trainer == nullptr ? std::vector<double>(lesson.size(), 1)
                                        : trainer->weights_at(lesson.points);
    // A point is out of reach if, as one of the samples, it would outweigh all the others.
    const double limit = total / static_cast<double>(lesson.size()) * static_cast<double>(samples);
    double missed = 0;
    for (std::size_t i = 0; i < lesson.size(); ++i) {
      if (lesson.weights[i] * own[i] > limit * lesson.points.weights[i])
        missed += lesson.weights[i];
    }
    worst = std::max(worst, missed / total);
  }
  return worst;
}

Choice hold_contest(Session& session, const std::vector<Trainer*>& trainers,
                    std::uint64_t samples) {
  const std::uint64_t length = std::bit_floor(samples / pilot_replicates);
  std::vector<Entry> entries = {{nullptr, uniform_proposal()}};
  for (const Trainer* trainer : trainers) {
    if (trainer->has_strayed()) continue;
    if (auto proposal = trainer->proposal()) entries.push_back({trainer, std::move(*proposal)});
  }
  if (entries.size() == 1) return {nullptr, "training found nothing to adapt to"};

  double least_missed = 1;
  for (Entry& entry : entries) {
    entry.error = entry.missed =
        share_out_of_reach(entry.trainer, trainers, length * pilot_replicates);
    least_missed = std::min(least_missed, entry.missed);
  }
  std::erase_if(entries,
                [&](const Entry& entry) { return entry.missed > least_missed + hopeless_share; });
  if (entries.size() == 1) {
    return {entries.front().trainer, "no other proposal reaches all that training found"};
  }

  for (Entry& entry : entries) entry.pilot = run_pilot(session, entry.proposal, length);
  find_errors(entries);
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    return left.score() < right.score();
  });
  std::vector<std::string> errors;
  errors.reserve(entries.size());
  for (const Entry& entry : entries)
    errors.push_back(fmt::format("{} {:.2g}", entry.name(), entry.error));
  Choice choice{entries.front().trainer,
                fmt::format("pilots of {} samples had the relative errors {}",
                            length * pilot_replicates, fmt::join(errors, ", "))};
  for (const Entry& entry : entries) {
    if (entry.score() > outclassing * entries.front().score())
      choice.outclassed.push_back(entry.trainer);
  }
  return choice;
}

}  // namespace dicemill
