#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sampler/estimates/agreement.hpp"
#include "sampler/estimates/derived.hpp"
#include "sampler/estimates/error_rates.hpp"
#include "sampler/estimates/stopping.hpp"

namespace dicemill {

/// Where a run stands: its latest findings with the derived values, held against its targets.
class RunEstimates {
 public:
  /// All three must outlive this.
  RunEstimates(const Job& job, const DerivedValues& derived, const StoppingRule& rule);

  /// Throws an Error if the findings' lists do not fit together. `amend` may change them once the
  /// derived values are among them.
  void take(Findings findings, std::uint64_t samples_spent,
            const std::function<void(Findings&)>& amend = {});

  [[nodiscard]] bool has_estimate() const { return !findings_.outputs.empty(); }
  /// The outputs, then the derived values.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<OutputEstimate>& estimates() const { return findings_.outputs; }
  /// May be slow. Empty if the sampler gives none.
  [[nodiscard]] std::vector<Estimate> bins() const;
  /// For each estimate, the deviations that pair with those of a sweep's other points.
  [[nodiscard]] std::vector<std::vector<double>> paired_deviations() const;

  [[nodiscard]] double blind_spot() const { return findings_.blind_spot; }
  /// Whether a target has no finite value.
  [[nodiscard]] bool diverges() const;

  /// `converged`, `inconclusive` or `divergent` if the findings end the run.
  [[nodiscard]] std::optional<Status> verdict() const;
  /// How many more samples the targets may need; nothing if there is no telling.
  [[nodiscard]] std::optional<double> samples_wanted() const { return samples_wanted_; }
  /// What the user should know of the estimates, in a run that ended so.
  [[nodiscard]] std::vector<std::string> warnings(Status status) const;

 private:
  void name_estimates(const std::vector<std::string>& outputs);
  [[nodiscard]] bool is_target(std::size_t estimate) const;
  /// A target that is not met, and that no more samples would meet.
  [[nodiscard]] bool is_hopeless(std::size_t estimate) const;
  [[nodiscard]] bool is_lost_in_zero(std::size_t estimate) const;
  /// Without the hopeless ones.
  [[nodiscard]] std::vector<OutputEstimate> target_estimates() const;
  /// False if the sampler gives no bins.
  bool add_target_bins(std::vector<OutputEstimate>& targets) const;

  const Job& job_;
  const DerivedValues& derived_;
  const StoppingRule& rule_;
  /// For findings that give no names.
  std::vector<std::string> usual_names_;
  std::set<std::string> targets_;
  std::vector<std::string> names_;
  /// Targets that are neither histograms nor among the names.
  std::vector<std::string> missing_targets_;
  /// Here `samples` counts all those of a program's calls.
  Findings findings_;
  bool has_few_calls_ = false;
  Agreement agreement_;
  /// For each estimate, its place among the findings' obstacles, if it has one.
  std::vector<const Obstacle*> obstacles_;
  ErrorRates rates_;
  std::optional<double> samples_wanted_;
};

}  // namespace dicemill
