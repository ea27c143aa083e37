#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/sampler.hpp"
#include "sampler/search/search.hpp"

namespace dicemill {

/// Samples that were drawn to learn from.
struct TrainingBatch {
  /// In the unit cube; or the model's values, if they come from a mixture in some space.
  PointBlocks points;
  Mixture mixture;
  const Space* space = nullptr;
  /// Each sample's weighted outputs; 0 where the model failed, or the output diverges.
  std::vector<double> values;
  /// From importance_of.
  std::vector<double> weights;
  bool has_failures = false;

  [[nodiscard]] std::size_t size() const { return weights.size(); }
  /// The mean size of each output.
  [[nodiscard]] std::vector<double> sizes() const;
  /// Which of a sample's outputs is largest beside those sizes.
  [[nodiscard]] std::size_t leading_output(std::size_t sample, std::span<const double> sizes) const;
};

/// Uniform Sobol points, as a proposal: a round without strands.
inline Round uniform_proposal() { return {.sequence = Sequence::sobol}; }

/// Fits one kind of proposal, step by step.
class Trainer {
 public:
  /// The search must outlive this.
  explicit Trainer(const Search& search) : search_(search) {}
  virtual ~Trainer() = default;

  /// The method that it stands for.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Its training and its points take many times as long as uniform ones.
  [[nodiscard]] virtual bool is_slow() const { return false; }

  /// Trainers share a budget in these proportions.
  [[nodiscard]] virtual std::uint64_t budget_share() const = 0;

  /// Improves the proposal with at most this many samples.
  virtual void train(Session& session, std::uint64_t budget) = 0;

  /// Nothing while it has found no better than to sample uniformly.
  [[nodiscard]] virtual std::optional<Round> proposal() const = 0;

  /// The logarithm of the proposal's density in the unit cube, at points given as the model's
  /// values.
  [[nodiscard]] virtual std::vector<double> log_densities(const PointBlocks& values) const = 0;

  /// The places in the unit cube that the proposal turns into these values, if it is a map.
  [[nodiscard]] virtual std::optional<PointBlocks> unmapped(const PointBlocks& /*values*/) const {
    return std::nullopt;
  }

  [[nodiscard]] virtual Coverage coverage(std::size_t outputs) const;
  /// Samples of the last training batch that may lie at the edge of a gap in the proposal.
  [[nodiscard]] virtual std::vector<Lead> heavy_samples() const { return {}; }
  /// Adds the search's latest peaks to the proposal, if it can without a training batch.
  virtual void take_in_peaks() {}

  /// Some of the last training batch's samples.
  [[nodiscard]] ReferencePoints reference_points(const Shape& shape) const;
  /// What each sample of the last training batch was worth: 1 from a perfect proposal.
  [[nodiscard]] double efficiency() const;
  /// The last training batch found far less of some output than an earlier one surely did: the fit
  /// has followed noise, and a proposal that misses nearly all would boast a tiny error.
  [[nodiscard]] bool has_strayed() const { return has_strayed_; }

 protected:
  [[nodiscard]] const Search& search() const { return search_; }
  [[nodiscard]] const TrainingBatch& last_batch() const { return batch_; }

  /// Calls `step(samples)` until the budget is spent: with training batches of about `first`
  /// samples at first. They double after each step that returns true, to say that the goal is near,
  /// and slowly before.
  void take_steps(const Shape& shape, std::uint64_t budget, std::uint64_t first,
                  const std::function<bool(std::uint64_t)>& step);

  /// Replaces the last training batch. A proposal with a mixture needs its space.
  void sample_batch(Session& session, Round proposal, std::uint64_t samples,
                    const Space* space = nullptr);

 private:
  void compare_with_earlier_batches(std::size_t outputs);

  const Search& search_;
  TrainingBatch batch_;
  /// For each output, a lower bound on its mean size.
  std::vector<double> surely_found_;
  bool has_strayed_ = false;
};

}  // namespace dicemill
