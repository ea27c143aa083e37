#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sampler/search/ends.hpp"
#include "sampler/search/gaps.hpp"
#include "sampler/search/known_peaks.hpp"
#include "sampler/search/uniform_looks.hpp"

namespace dicemill {

/// Looks for what a measurement would miss: narrow peaks, rare events, far scales, and places where
/// an output diverges. None of its samples enters an estimate. It leaves peaks for a mixture to
/// start from, and reference points against which any proposal is checked.
class Search {
 public:
  /// `looks` is the user's own count, if any.
  Search(Session& session, std::optional<std::uint64_t> looks);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// How many uniform samples, or calls of a program, a run should see before it ends, by the
  /// model's counted cost and by the budget.
  [[nodiscard]] std::uint64_t looks_wanted() const;
  /// Whether `run` has yet to be called, at all or since the budget has grown much.
  [[nodiscard]] bool is_first_due() const;
  /// That, or no output has been seen yet and the run has grown.
  [[nodiscard]] bool is_due() const;
  void run();
  /// Before `run`: a place in the normal space at which an output is known not to be zero.
  void add_hint(Lead lead) { hints_.push_back(std::move(lead)); }
  [[nodiscard]] bool has_run() const { return looks_planned_ > 0; }
  /// Takes the rest of the uniform looks, for a run whose measurement will not be uniform.
  void look_again();
  /// Climbs from a place in the unit cube at which a measurement has met a heavy sample.
  void follow(const std::vector<double>& place, std::size_t output);
  /// Looks for what a proposal hardly reaches, from these leads and from the reference points.
  /// Returns whether it has found more peaks.
  bool find_gaps(Coverage coverage, std::vector<Lead> leads);

  /// Adds what the search knows to a measurement's findings. `uniform_samples` is how many of the
  /// measurement's were uniform.
  void amend(Findings& findings, std::uint64_t uniform_samples);

  [[nodiscard]] const Space& normal_space() const { return normal_; }
  [[nodiscard]] const Space& own_space() const { return own_; }
  [[nodiscard]] const ReferencePoints& reference_points() const { return reference_points_; }
  [[nodiscard]] const std::vector<Peak>& peaks() const { return peaks_.all(); }
  /// Samples far out might hang or crash the model.
  [[nodiscard]] bool is_timid() const { return cost_.varies || cost_.truncates; }
  /// Uniform samples reach so little of some output that they are not worth measuring with.
  [[nodiscard]] bool needs_adapting() const;
  /// False if all the uniform looks were zero.
  [[nodiscard]] bool is_seen_uniformly() const {
    return uniform_.samples() == 0 || uniform_.efficiency() > 0;
  }
  [[nodiscard]] bool diverges(std::size_t output) const {
    return !ends_[output].divergence.empty();
  }
  /// The tail index of its steepest pole; 0 if none was found.
  [[nodiscard]] double pole_index(std::size_t output, bool counts_bounds) const {
    return (counts_bounds ? pole_indices_ : inner_pole_indices_)[output];
  }
  /// Near some bound, the model gives only its own rounding errors.
  [[nodiscard]] bool has_noisy_end() const { return has_noisy_end_; }
  [[nodiscard]] const std::vector<GrowingEnd>& growing_ends(std::size_t output) const {
    return ends_[output].growing;
  }
  /// "x[0] = 0.5, load = 2": the reference point that stands for most of an output. Empty if there
  /// is none.
  [[nodiscard]] std::string where_heaviest(std::size_t output) const;
  /// Of the mean of an output's size, as far as it is known.
  [[nodiscard]] double log_size(std::size_t output) const;

 private:
  /// NaN for an output that diverges.
  [[nodiscard]] std::vector<double> log_sizes() const;
  [[nodiscard]] std::vector<std::size_t> unseen_outputs() const;
  /// Whether it is time to say that an output which is always zero underflows.
  bool underflows();

  /// The looks by which those rounds are sized whose values are all sent.
  [[nodiscard]] std::uint64_t scouting() const;
  /// No more than a round can hold.
  [[nodiscard]] std::uint64_t affordable(std::uint64_t samples) const;
  void look_uniformly(std::uint64_t samples);
  /// Returns the edges.
  std::vector<Wall> look_at_ends(const Probe& base);
  void put_up(const std::vector<Wall>& walls);
  std::vector<Lead> scout();
  void look_for_unseen(std::uint64_t samples);

  void climb_from(std::vector<Lead> leads);
  /// Notes the poles at which an output diverges, and returns the summits that are worth a fit.
  std::vector<Lead> climb_to_summits(std::vector<Lead> leads);
  /// A fit that has grown very narrow may sit on one that no climb has started near.
  void look_for_poles();
  void start_from(std::span<const Lead> starts);
  void find_peaks();
  void visit_peaks();
  /// Returns whether any peak was new and of some size.
  bool fit(std::vector<Lead> leads);
  [[nodiscard]] Lead in_best_space(const Lead& lead) const;
  [[nodiscard]] bool is_worth_fitting(const Lead& lead) const;
  void keep_largest_peaks();

  Session& session_;
  SampleCost cost_;
  /// With no regard to the budget.
  std::uint64_t looks_;
  bool has_own_looks_;
  Space normal_, own_;
  Prober prober_;
  ReferencePoints reference_points_;
  UniformLooks uniform_;
  KnownPeaks peaks_;
  std::vector<Lead> hints_;
  std::vector<EndVerdict> ends_;
  std::vector<double> pole_indices_, inner_pole_indices_;
  bool has_noisy_end_ = false;
  /// What `looks_wanted` was at the last run.
  std::uint64_t looks_planned_ = 0;
  std::size_t visits_ = 0;
  /// Whether the measurement has seen nothing, and when the next look for the outputs is due then.
  bool is_all_zero_ = true;
  std::uint64_t unseen_due_ = 0;
  std::optional<bool> underflows_;
};

}  // namespace dicemill
