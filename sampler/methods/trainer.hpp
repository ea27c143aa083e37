#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/sampler.hpp"
#include "kernels/points.hpp"

namespace dicemill {

/// Samples that were drawn to learn from.
struct Lesson {
  PointBlocks points;
  /// Each sample's weighted outputs.
  std::vector<double> values;
  /// From importance_of.
  std::vector<double> weights;

  [[nodiscard]] std::size_t size() const { return weights.size(); }
};

/// Uniform Sobol points, as a proposal: a round without strands.
inline Round uniform_proposal() { return {.sequence = Sequence::sobol}; }

/// Fits one kind of proposal, step by step.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// The method that it stands for.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Trainers share a budget in these proportions.
  [[nodiscard]] virtual std::uint64_t appetite() const { return 4; }

  /// Improves the proposal with at most this many samples.
  virtual void train(Session& session, std::uint64_t budget) = 0;

  /// Nothing while it has found no better than to sample uniformly.
  [[nodiscard]] virtual std::optional<Round> proposal() const = 0;

  /// The weight that the proposal would give each of these points.
  [[nodiscard]] virtual std::vector<double> weights_at(const PointBlocks& points) const = 0;

  [[nodiscard]] const Lesson& last_lesson() const { return lesson_; }
  /// What each sample of the last lesson was worth: 1 from a perfect proposal.
  [[nodiscard]] double efficiency() const;
  /// The last lesson found far less of some output than an earlier one surely did: the fit has
  /// followed noise, and a proposal that misses nearly all would boast a tiny error.
  [[nodiscard]] bool has_strayed() const { return has_strayed_; }

 protected:
  /// Calls `step(samples)` until the budget is spent: with lessons of about `first` samples for as
  /// long as it returns false, to say that the goal is far off, and then with ever larger ones.
  void take_steps(const Shape& shape, std::uint64_t budget, std::uint64_t first,
                  const std::function<bool(std::uint64_t)>& step);

  /// Replaces the last lesson.
  void take_lesson(Session& session, Round proposal, std::uint64_t samples);

 private:
  void compare_with_earlier_lessons(std::size_t outputs);

  Lesson lesson_;
  /// For each output, a lower bound on its mean size.
  std::vector<double> surely_found_;
  bool has_strayed_ = false;
};

}  // namespace dicemill
