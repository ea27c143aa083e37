#include "sampler/standing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "sampler/job_text.hpp"
#include "sampler/limits.hpp"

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

Standing::Standing(const Job& job, const DerivedValues& derived, const StoppingRule& rule)
    : job_(job), derived_(derived), rule_(rule), targets_(job.targets.begin(), job.targets.end()) {
  name_estimates(job.model.outputs);
}

void Standing::name_estimates(const std::vector<std::string>& outputs) {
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

void Standing::take(Findings findings, std::uint64_t samples_spent,
                    const std::function<void(Findings&)>& amend) {
  const auto& outputs = findings.names.empty() ? job_.model.outputs : findings.names;
  check_lengths(findings, outputs);
  name_estimates(outputs);
  if (findings.samples == 0) findings.samples = samples_spent;
  for (OutputEstimate& output : findings.outputs) forget_nonsense(output);
  for (OutputEstimate value : derived_.estimate(findings, names_, job_.model.parameters)) {
    forget_nonsense(value);
    findings.outputs.push_back(value);
  }
  findings_ = std::move(findings);
  agreement_.add(findings_, samples_spent);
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

std::vector<Estimate> Standing::bins() const {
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

bool Standing::is_target(std::size_t estimate) const {
  return targets_.empty() || targets_.contains(names_[estimate]);
}

std::vector<OutputEstimate> Standing::target_estimates() const {
  std::vector<OutputEstimate> targets;
  for (std::size_t i = 0; i < estimates().size(); ++i) {
    if (is_target(i)) targets.push_back(estimates()[i]);
  }
  return targets;
}

bool Standing::add_target_bins(std::vector<OutputEstimate>& targets) const {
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

std::optional<Status> Standing::verdict() const {
  if (!rule_.has_target() || !has_estimate() || findings_.is_provisional || has_few_calls_ ||
      !missing_targets_.empty()) {
    return std::nullopt;
  }
  // The bins are slow to work out, so they come last.
  for (std::size_t i = 0; i < estimates().size(); ++i) {
    if (!is_target(i)) continue;
    if (agreement_.disagrees(i) || rule_.falls_short(estimates()[i], findings_.samples)) {
      return std::nullopt;
    }
  }
  std::vector<OutputEstimate> targets = target_estimates();
  if (!add_target_bins(targets)) return std::nullopt;
  return rule_.judge(targets, findings_.samples);
}

std::vector<std::string> Standing::warnings(Status status) const {
  if (!has_estimate()) return {"the run ended before it had an estimate"};
  std::vector<std::string> warnings;
  const auto warn = [&](const auto& applies, std::string_view text) {
    std::vector<std::string> which;
    for (std::size_t i = 0; i < estimates().size(); ++i) {
      if (applies(estimates()[i], i)) which.push_back(names_[i]);
    }
    if (!which.empty()) warnings.push_back(fmt::format("{}: {}", listed(which), text));
  };
  using Each = const OutputEstimate&;
  const std::size_t outputs = names_.size() - job_.derived.size();
  warn([&](Each each, std::size_t i) { return i < outputs && each.was_always_zero; },
       "zero in every sample, so the error is unknown; what makes it non-zero may be too rare to "
       "have been seen");
  warn([](Each each, std::size_t) { return std::isnan(each.mean); },
       "not a finite number, so it is given as unknown; look for a division by zero, or the log or "
       "root of a negative number");
  warn([&](Each each,
           std::size_t i) { return i >= outputs && !std::isnan(each.mean) && !each.error; },
       "the error is unknown, since an output in it has no known spread, or it is not finite close "
       "to the outputs' means");
  warn([](Each each, std::size_t) { return each.error == 0.0; },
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
        return fell_short && !job_.goal.abs_error && is_target(i) && each.error &&
               std::fabs(each.mean) < 3 * *each.error;
      },
      "the mean cannot be told from zero, where no relative error can be reached; give an "
      "absolute target with --abs-error");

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
