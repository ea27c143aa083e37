#include "sampler/estimates/run_estimates.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <span>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/input/plain_text.hpp"
#include "sampler/statistics/names.hpp"

namespace dicemill {
namespace {

void check_lengths(const Findings& findings, const std::vector<std::string>& names) {
  const std::size_t count = findings.outputs.size();
  if (count != names.size()) {
    throw Error("the sampler reported {} estimates for {} {}; report one for each", count,
                names.size(), findings.names.empty() ? "outputs" : "names");
  }
  if (count > limits::outputs) {
    throw Error("the sampler reported {} estimates, past the limit of {}; report fewer", count,
                limits::outputs);
  }
  if (!findings.deviations.empty() && findings.deviations.size() != count) {
    throw Error("the sampler reported {} lists of deviations for {} estimates; give one for each",
                findings.deviations.size(), count);
  }
}

void check_obstacles(const Findings& findings) {
  for (const Obstacle& obstacle : findings.obstacles) {
    if (obstacle.output < findings.outputs.size()) continue;
    throw Error("the sampler reported an obstacle for estimate {}, but only {} estimates",
                obstacle.output, findings.outputs.size());
  }
}

/// What is not a number must not meet a target.
void forget_nonsense(Estimate& estimate) {
  if (!std::isfinite(estimate.mean)) estimate = {std::numeric_limits<double>::quiet_NaN(), {}};
  if (estimate.error && (!std::isfinite(*estimate.error) || *estimate.error < 0)) {
    estimate.error.reset();
  }
}

/// "'a', 'b' and 3 more".
std::string listed(std::vector<std::string> names) {
  constexpr std::size_t most_named = 5;
  const std::size_t more = names.size() - std::min(names.size(), most_named);
  names.resize(names.size() - more);
  for (std::string& name : names) name = in_quotes(name);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace

RunEstimates::RunEstimates(const Job& job, const DerivedValues& derived, const StoppingRule& rule)
    : job_(job), derived_(derived), rule_(rule), usual_names_(estimate_names(job.model)) {
  for (const std::string& target : job.targets) {
    const std::vector<std::string> names = estimates_named_by(target, job.model);
    targets_.insert(names.begin(), names.end());
    if (names.empty()) targets_.insert(target);
  }
  name_estimates(usual_names_);
}

void RunEstimates::name_estimates(const std::vector<std::string>& outputs) {
  std::vector<std::string> names = outputs;
  for (const Derived& derived : job_.derived) names.push_back(derived.name);
  if (names == names_) return;
  std::set<std::string> seen;
  std::set<std::string> missing = targets_;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) {
      throw Error("two results are named {}; give each its own name", in_quotes(name));
    }
    missing.erase(name);
  }
  for (const Histogram& histogram : job_.model.histograms) missing.erase(histogram.name);
  missing_targets_.assign(missing.begin(), missing.end());
  names_ = std::move(names);
  agreement_ = {};
}

void RunEstimates::take(Findings findings, std::uint64_t samples_spent,
                        const std::function<void(Findings&)>& amend) {
  const auto& outputs = findings.names.empty() ? usual_names_ : findings.names;
  check_lengths(findings, outputs);
  check_obstacles(findings);
  name_estimates(outputs);
  if (findings.samples == 0) findings.samples = samples_spent;
  for (const Obstacle& obstacle : findings.obstacles) {
    if (obstacle.is_divergence) findings.outputs[obstacle.output] = {{std::nan("")}};
  }
  for (OutputEstimate& output : findings.outputs) forget_nonsense(output);
  Findings derived = derived_.estimate(findings, names_, job_.model.parameters);
  findings.deviations.resize(findings.outputs.size());
  for (std::size_t i = 0; i < derived.outputs.size(); ++i) {
    forget_nonsense(findings.outputs.emplace_back(derived.outputs[i]));
    findings.deviations.push_back(std::move(derived.deviations[i]));
  }
  findings_ = std::move(findings);
  agreement_.add(findings_, samples_spent);
  rates_.add(findings_);
  obstacles_.assign(names_.size(), nullptr);
  for (const Obstacle& obstacle : findings_.obstacles) obstacles_[obstacle.output] = &obstacle;
  if (amend) amend(findings_);
  if (job_.model.samples_per_call > 0) {
    has_few_calls_ = findings_.samples < limits::fewest_program_calls;
    findings_.samples *= job_.model.samples_per_call;
  }

  const double shortfall = rule_.has_target() ? rule_.shortfall(target_estimates()) : 0;
  samples_wanted_.reset();
  if (shortfall > 0) {
    samples_wanted_ = static_cast<double>(findings_.samples) * (shortfall * shortfall - 1);
  }
}

std::vector<Estimate> RunEstimates::bins() const {
  if (!findings_.bins) return {};
  std::vector<Estimate> bins = findings_.bins();
  std::size_t expected = 0;
  for (const Histogram& histogram : job_.model.histograms) expected += histogram.bins() + 1;
  if (!bins.empty() && bins.size() != expected) {
    throw Error(
        "the sampler reported {} bins for {}; give each histogram's, then what fell outside it",
        bins.size(), expected);
  }
  for (Estimate& bin : bins) forget_nonsense(bin);
  return bins;
}

std::vector<std::vector<double>> RunEstimates::paired_deviations() const {
  std::vector<std::vector<double>> paired;
  for (const std::span<const double> all : findings_.deviations) {
    const auto first = all.first(std::min(all.size(), findings_.paired_deviations));
    paired.emplace_back(first.begin(), first.end());
  }
  return paired;
}

bool RunEstimates::is_target(std::size_t estimate) const {
  return targets_.empty() || targets_.contains(names_[estimate]);
}

bool RunEstimates::is_lost_in_zero(std::size_t estimate) const {
  return rule_.has_target() && !findings_.is_provisional &&
         rule_.is_lost_in_zero(estimates()[estimate], findings_.samples, rates_.rate(estimate));
}

bool RunEstimates::is_hopeless(std::size_t estimate) const {
  const OutputEstimate& own = estimates()[estimate];
  // A derived value fares no better than the outputs in it.
  const bool is_derived = estimate + job_.derived.size() >= names_.size();
  if (is_derived && !own.error && !findings_.obstacles.empty()) return true;
  if (obstacles_[estimate] != nullptr) {
    return !own.error || rule_.falls_short(own, findings_.samples);
  }
  return is_lost_in_zero(estimate);
}

bool RunEstimates::diverges() const {
  const bool needs_all =
      std::any_of(job_.derived.begin(), job_.derived.end(), [&](const Derived& derived) {
        const auto at = std::find(names_.begin(), names_.end(), derived.name) - names_.begin();
        return has_estimate() && is_target(at) && std::isnan(estimates()[at].mean);
      });
  return std::any_of(findings_.obstacles.begin(), findings_.obstacles.end(),
                     [&](const Obstacle& each) {
                       return each.is_divergence && (needs_all || is_target(each.output));
                     });
}

std::vector<OutputEstimate> RunEstimates::target_estimates() const {
  std::vector<OutputEstimate> targets;
  for (std::size_t i = 0; i < estimates().size(); ++i) {
    if (is_target(i) && !is_hopeless(i)) targets.push_back(estimates()[i]);
  }
  return targets;
}

bool RunEstimates::add_target_bins(std::vector<OutputEstimate>& targets) const {
  std::vector<Estimate> all;
  std::size_t end = 0;
  for (const Histogram& histogram : job_.model.histograms) {
    const std::size_t first = std::exchange(end, end + histogram.bins() + 1);
    if (!targets_.contains(histogram.name)) continue;
    if (all.empty()) all = bins();
    if (all.empty()) return false;
    const std::size_t before = targets.size();
    for (std::size_t bin = first; bin + 1 < end; ++bin) {
      if (all[bin].mean != 0 || all[bin].error) targets.push_back({all[bin]});
    }
    if (targets.size() == before) targets.push_back({.was_always_zero = true});
  }
  return true;
}

std::optional<Status> RunEstimates::verdict() const {
  if (!has_estimate()) return std::nullopt;
  const auto divergent = std::count_if(findings_.obstacles.begin(), findings_.obstacles.end(),
                                       [](const Obstacle& each) { return each.is_divergence; });
  // A histogram is worth going on for, even of a value that has no mean.
  if (static_cast<std::size_t>(divergent) + job_.derived.size() == names_.size() &&
      job_.model.histograms.empty()) {
    return Status::divergent;
  }
  if (!rule_.has_target() || findings_.is_provisional || has_few_calls_ ||
      !missing_targets_.empty()) {
    return std::nullopt;
  }
  // The bins are slow to work out, so they come last.
  bool is_any_hopeless = false;
  for (std::size_t i = 0; i < estimates().size(); ++i) {
    if (!is_target(i)) continue;
    if (is_hopeless(i)) {
      is_any_hopeless = true;
    } else if (agreement_.disagrees(i) || rule_.falls_short(estimates()[i], findings_.samples)) {
      return std::nullopt;
    }
  }
  std::vector<OutputEstimate> targets = target_estimates();
  if (!add_target_bins(targets)) return std::nullopt;
  if (!is_any_hopeless) return rule_.judge(targets, findings_.samples);
  if (!targets.empty() && !rule_.judge(targets, findings_.samples)) return std::nullopt;
  return diverges() ? Status::divergent : Status::inconclusive;
}

std::vector<std::string> RunEstimates::warnings(Status status) const {
  if (!has_estimate()) return {"the run ended before it had an estimate"};
  std::vector<std::string> warnings;
  const auto warn = [&](const auto& applies, std::string_view text) {
    std::vector<std::string> which;
    for (std::size_t i = 0; i < estimates().size(); ++i) {
      if (obstacles_[i] == nullptr && applies(estimates()[i], i)) which.push_back(names_[i]);
    }
    if (!which.empty()) warnings.push_back(fmt::format("{}: {}", listed(which), text));
  };
  std::map<std::string, std::vector<std::string>> names_by_cause;
  for (const Obstacle& obstacle : findings_.obstacles) {
    if (rule_.has_target() && !is_hopeless(obstacle.output)) continue;
    names_by_cause[obstacle.cause].push_back(names_[obstacle.output]);
  }
  for (const auto& [cause, which] : names_by_cause) {
    warnings.push_back(fmt::format("{}: {}", listed(which), cause));
  }
  using Each = const OutputEstimate&;
  const std::size_t outputs = names_.size() - job_.derived.size();
  const auto is_statistic = [&](std::size_t i) {
    return !job_.model.statistics.empty() && i >= job_.model.outputs.size() && i < outputs;
  };
  warn([&](Each each,
           std::size_t i) { return is_statistic(i) && !each.error && !each.was_always_zero; },
       "too few samples bear on it to tell its error; give the run more");
  warn([&](Each each, std::size_t i) { return i < outputs && each.was_always_zero; },
       "zero in every sample, so the error is unknown; what makes it non-zero may be too rare to "
       "have been seen");
  warn([&](Each each, std::size_t i) { return std::isnan(each.mean) && !is_statistic(i); },
       "not a finite number, so it is given as unknown; look for a division by zero, or the log or "
       "root of a negative number");
  warn([&](Each each,
           std::size_t i) { return i >= outputs && !std::isnan(each.mean) && !each.error; },
       "the error is unknown, since an output in it has no known spread, or it is not finite close "
       "to the outputs' means");
  warn([&](Each each, std::size_t i) { return each.error == 0.0 && !is_statistic(i); },
       "did not vary, so the error is given as 0; if it is no constant, what changes it is too "
       "rare to have been seen");
  warn([](Each each, std::size_t) { return each.is_carried_by_few; },
       "a few samples carry the result, so the true error may be much larger than stated; the "
       "model may have a singularity or a rare event");
  warn([&](Each, std::size_t i) { return agreement_.disagrees(i); },
       "later rounds disagree with earlier ones, so the true error may be larger than stated; a "
       "part of the model may have been missed at first");
  const bool fell_short = status == Status::sample_limit || status == Status::time_limit;
  warn(
      [&](Each each, std::size_t i) {
        const bool may_be_zero = each.error && !each.size && !each.is_carried_by_few &&
                                 std::fabs(each.mean) < 3 * *each.error;
        return !job_.goal.abs_error && is_target(i) &&
               ((fell_short && may_be_zero) || is_lost_in_zero(i));
      },
      "the mean cannot be told from zero, where no relative error can be reached; give an "
      "absolute target with --abs-error");

  if (status == Status::time_limit && findings_.is_provisional) {
    warnings.emplace_back(
        "the time ran out before the run had looked for what it may have missed; a lower "
        "`sampler.looks` makes that quicker, and the blind spot larger");
  }
  if (!missing_targets_.empty()) {
    warnings.push_back(listed(missing_targets_) + ": a target that the sampler did not report");
  }
  if (has_few_calls_) {
    warnings.push_back(fmt::format(
        "with fewer than {} calls, the errors are rough or unknown; lower `samples_per_call`",
        limits::fewest_program_calls));
  } else if (findings_.samples < limits::fewest_samples) {
    warnings.push_back(fmt::format("with only {} sample{}, the errors are rough or unknown",
                                   findings_.samples, findings_.samples == 1 ? "" : "s"));
  }
  return warnings;
}

}  // namespace dicemill
