#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sampler/sampler.hpp"

namespace dicemill {

/// Samples that were drawn to learn from.
struct Lesson {
  std::size_t axes = 0;
  /// In the unit cube, sample after sample.
  std::vector<double> points;
  /// One over the density from which each point was drawn.
  std::vector<double> spacings;
  /// From importance_of.
  std::vector<double> weights;

  [[nodiscard]] std::size_t size() const { return weights.size(); }
  [[nodiscard]] const double* point(std::size_t sample) const { return &points[sample * axes]; }
};

/// Draws a lesson from a proposal, which is a round without strands.
Lesson take_lesson(Session& session, Round proposal, std::uint64_t samples);

/// The most samples that a lesson may have, for the sake of memory.
std::uint64_t largest_lesson(const Shape& shape);

/// Fits one kind of proposal, step by step.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// The method that it stands for.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Draws about this many samples from the proposal so far, and improves it.
  virtual void step(Session& session, std::uint64_t samples) = 0;

  /// Nothing while it is no different from sampling uniformly.
  [[nodiscard]] virtual std::optional<Round> proposal() const = 0;

  /// Whether the last step had to temper its weights, and so stopped short of the goal.
  [[nodiscard]] bool is_far_off() const { return is_far_off_; }
  [[nodiscard]] const Lesson& last_lesson() const { return lesson_; }

 protected:
  Lesson lesson_;
  bool is_far_off_ = true;
};

}  // namespace dicemill
