#include "sampler/methods/pilot_runs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/estimates/replicates.hpp"

namespace dicemill {
namespace {

constexpr std::size_t pilot_replicates = 16;
/// What a pilot has missed shrinks far more slowly than its error as the samples grow.
constexpr double weight_of_missed = 4;
constexpr double outclassing = 5;

struct Entry {
  Trainer* trainer = nullptr;
  Round proposal;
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

/// A pilot that misses a peak boasts a small error, so what it has missed counts as error too.
std::vector<OutputEstimate> run_pilot(Session& session, Round round, const Reach& reach,
                                      std::uint64_t length) {
  for (std::size_t i = 0; i < pilot_replicates; ++i) {
    round.strands.push_back({session.fresh_addresses(limits::addresses_per_scramble), length});
  }
  const RoundResult result = session.evaluate(round);
  Shape outputs_only = session.shape();
  outputs_only.slots = outputs_only.outputs;
  Replicates replicates(outputs_only, pilot_replicates);
  for (std::size_t i = 0; i < pilot_replicates; ++i) replicates.add(i, length, result.strands[i]);
  Findings findings = replicates.findings();
  for (std::size_t output = 0; output < outputs_only.outputs; ++output) {
    add_to_error(findings, output,
                 weight_of_missed * reach.missed(output, replicates.tail(output).largest,
                                                 static_cast<double>(replicates.samples())));
  }
  return findings.outputs;
}

void find_errors(std::vector<Entry>& entries, const Search& search) {
  for (std::size_t output = 0; output < entries.front().pilot.size(); ++output) {
    const auto best = std::min_element(entries.begin(), entries.end(),
                                       [&](const Entry& left, const Entry& right) {
                                         return left.pilot[output].error.value_or(HUGE_VAL) <
                                                right.pilot[output].error.value_or(HUGE_VAL);
                                       })
                          ->pilot[output];
    double size = std::fabs(best.mean);
    // An output whose mean may be zero must not take the choice from the others.
    if (size < 4 * best.error.value_or(HUGE_VAL))
      size = std::max(size, dm_exp(search.log_size(output)));
    if (size == 0) size = best.error.value_or(0);
    if (size == 0 || search.diverges(output)) continue;
    for (Entry& entry : entries) {
      entry.error = std::max(entry.error, entry.pilot[output].error.value_or(size) / size);
    }
  }
}

}  // namespace

CoverageCheck::CoverageCheck(const Search& search, const std::vector<Trainer*>& trainers,
                             const Shape& shape)
    : search_(search) {
  for (const Trainer* trainer : trainers)
    training_points_.push_back(trainer->reference_points(shape));
}

Reach CoverageCheck::reach_of(const Trainer* trainer) const {
  Reach reach(search_.reference_points().outputs());
  const auto add = [&](const ReferencePoints& reference_points) {
    reach.add(reference_points, trainer == nullptr
                                    ? std::vector<double>(reference_points.size())
                                    : trainer->log_densities(reference_points.points()));
  };
  add(search_.reference_points());
  for (const ReferencePoints& reference_points : training_points_) add(reference_points);
  for (std::size_t output = 0; output < search_.reference_points().outputs(); ++output) {
    if (search_.diverges(output)) reach.forget(output);
  }
  return reach;
}

Choice choose_by_pilot_runs(Session& session, const std::vector<Trainer*>& trainers,
                            const CoverageCheck& coverage_check, std::uint64_t samples) {
  const std::uint64_t length = std::bit_floor(samples / pilot_replicates);
  std::vector<Entry> entries = {{nullptr, uniform_proposal()}};
  for (Trainer* trainer : trainers) {
    if (trainer->has_strayed()) continue;
    if (auto proposal = trainer->proposal()) entries.push_back({trainer, std::move(*proposal)});
  }
  if (entries.size() == 1) return {nullptr, "training found nothing to adapt to"};

  for (Entry& entry : entries) {
    entry.pilot =
        run_pilot(session, entry.proposal, coverage_check.reach_of(entry.trainer), length);
  }
  find_errors(entries, coverage_check.search());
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
