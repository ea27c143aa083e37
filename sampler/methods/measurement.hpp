#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "sampler/estimates/control_variates.hpp"
#include "sampler/estimates/replicates.hpp"
#include "sampler/search/growing_end.hpp"
#include "sampler/search/reference_points.hpp"

namespace dicemill {

/// Up to this budget, each sample counts for more than the time that it takes to choose it.
constexpr std::uint64_t small_budget = 1 << 14;
/// A budget beyond this is a default or seldom reached, and is better left out of the choice of
/// samples.
constexpr std::uint64_t remote_budget = std::uint64_t{1} << 33U;

/// For a proposal, to fit a budget. A model `has_paths` if most of its axes are their fine
/// components.
Design design_for(const Round& proposal, std::uint64_t budget, bool has_paths = false);

/// Samples from one frozen proposal, in replicates that double in length, a few at a time.
class Measurement {
 public:
  /// `proposal` is a round without strands. The first `extend` draws about `first_samples`.
  Measurement(Session& session, Round proposal, Design design, std::uint64_t first_samples = 0);

  /// Draws more samples, or returns false if the budget allows none.
  bool extend();

  /// Up to this many samples, each round doubles all replicates.
  void hurry_to(std::uint64_t samples) { hurried_samples_ = samples; }
  /// From now on, the errors include what the proposal has yet to reach.
  void check_against(Reach reach) { reach_ = std::move(reach); }

  [[nodiscard]] bool has_outlier(std::size_t output) const {
    return replicates_->tail(output).has_outlier;
  }
  /// Where in the unit cube an output's largest term was, which takes its replicate's samples
  /// again. Empty if they cannot be had. Not for a mixture.
  std::vector<double> place_of_largest(std::size_t output);

  /// Whether some output's error is mostly what the proposal has yet to reach.
  [[nodiscard]] bool is_held_back() const;
  /// Whether an output's largest terms have long grown as fast as their number, as they do where
  /// there is no mean.
  [[nodiscard]] bool has_endless_tail(std::size_t output) const;
  /// What a pole with this tail index holds beyond the largest sample, if it is too faint beside
  /// the rest of the output for the samples to show a tail.
  [[nodiscard]] double mass_of_pole(std::size_t output, double mean, double index) const;
  /// The error that comes of each replicate's outermost sample towards that end.
  [[nodiscard]] double error_from(const GrowingEnd& end) const;
  /// Whether polynomials serve as control variates for an output.
  [[nodiscard]] bool is_controlled(std::size_t output) const {
    return !controls_.empty() && are_controlled_[output];
  }
  /// By what factor they lessen each output's error.
  [[nodiscard]] std::vector<double> gains_of_controls() const;
  [[nodiscard]] const Round& proposal() const { return round_; }
  [[nodiscard]] bool has_mixture() const { return round_.mixture.components > 0; }
  [[nodiscard]] std::uint64_t samples() const { return replicates_->samples(); }
  [[nodiscard]] Findings findings() const;

 private:
  /// How much a replicate's sum varied for each output, when all were of this length.
  struct Level {
    double length = 0;
    std::vector<double> spreads;
  };

  /// The power of the samples by which an output's largest terms have lately grown; 0 if unknown.
  [[nodiscard]] double tail_growth(std::size_t output) const;
  [[nodiscard]] double mass_beyond(std::size_t output) const;
  [[nodiscard]] double missed(std::size_t output) const;
  [[nodiscard]] Findings controlled(const Findings& plain) const;
  [[nodiscard]] double hidden_jump(const Level& now, std::size_t output) const;
  /// What each of the next replicates gains in the next round; empty if the budget allows nothing.
  [[nodiscard]] std::vector<Strand> plan_round() const;
  bool run_round();
  bool learn_from_rest();
  void choose_controls();
  void remember_level();
  [[nodiscard]] Level level_of(const Findings& findings) const;

  Session& session_;
  Round round_;
  std::shared_ptr<Replicates> replicates_;
  std::vector<std::uint64_t> first_addresses_;
  std::uint64_t first_samples_;
  std::uint64_t first_length_;
  std::uint64_t hurried_samples_ = 0;
  std::deque<Level> levels_;
  /// For each length that all replicates have had, each output's tail.
  std::vector<std::vector<Tail>> tails_;
  Reach reach_;
  bool is_dear_ = false;
  std::optional<ControlVariates> control_variates_;
  std::vector<double> controls_;
  std::vector<bool> are_controlled_;
  /// The replicate that grows next.
  std::size_t next_ = 0;
};

}  // namespace dicemill
