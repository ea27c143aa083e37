#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/job.hpp"
#include "dicemill/result.hpp"

namespace dicemill {

/// When a run ends: the user's goal, with the defaults filled in.
class StoppingRule {
 public:
  explicit StoppingRule(const Goal& goal);

  [[nodiscard]] bool has_target() const { return rel_error_ > 0 || abs_error_ > 0; }
  [[nodiscard]] std::uint64_t budget() const { return budget_; }
  [[nodiscard]] const std::optional<double>& time_limit() const { return time_limit_; }

  /// `converged` or `inconclusive` if these estimates, from this many samples, end the run.
  [[nodiscard]] std::optional<Status> judge(const std::vector<OutputEstimate>& targets,
                                            std::uint64_t samples) const;

  /// Whether the mean cannot be told from zero, and is so small that the rest of the budget could
  /// not meet the target, if the error went on falling as this power of the samples.
  [[nodiscard]] bool is_lost_in_zero(const OutputEstimate& target, std::uint64_t samples,
                                     double rate) const;

  /// Whether this one keeps the run going.
  [[nodiscard]] bool falls_short(const OutputEstimate& target, std::uint64_t samples) const;

  /// The factor by which the error that is furthest from its target must still shrink.
  [[nodiscard]] double shortfall(const std::vector<OutputEstimate>& targets) const;

 private:
  [[nodiscard]] double tolerance(const OutputEstimate& estimate) const;

  double rel_error_ = 0;
  double abs_error_ = 0;
  std::uint64_t budget_ = 0;
  std::optional<double> time_limit_;
};

}  // namespace dicemill
