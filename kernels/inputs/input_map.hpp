#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/base/error.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// For each of the model's `inputs`: whether the sampler steers its normal score, and not its
/// value.
std::vector<bool> mapped_inputs(const Model& model);

/// One of the sampler's axes, for messages and plots.
struct AxisLabel {
  std::string name;
  bool is_score = false;
};

AxisLabel label_of_axis(const Model& model, std::size_t axis);

/// An input or a correlation that cannot be. The message goes on from its name.
class ImpossibleInput : public InputError {
 public:
  ImpossibleInput(bool correlation, std::size_t at, std::string_view message)
      : InputError("{}", message), is_correlation(correlation), index(at) {}

  bool is_correlation;
  /// Among the model's inputs, or its correlations.
  std::size_t index;
};

/// Turns the scores of those inputs into their values, as each device does (portable/inputs.h).
class InputMap {
 public:
  /// Throws an ImpossibleInput.
  explicit InputMap(const Model& model);
  explicit InputMap(std::span<const double> plan) : plan_(plan.begin(), plan.end()) {}

  /// Empty if no input is mapped.
  [[nodiscard]] const std::vector<double>& plan() const { return plan_; }

  /// For a point, or for a block of DM_LANES as [axis][lane] with DM_ROOM_FOR its axes. They come
  /// in the sampler's order, and leave in the model's.
  void apply(std::span<double> point) const;
  void apply_to_block(double* points) const;
  /// The scores that give these values, or the nearest that the inputs can take.
  void undo(std::span<double> point) const;

  /// The least and the largest value of one of the model's axes; nothing if it has no table.
  [[nodiscard]] std::optional<Bounds> range_of(std::size_t axis) const;

 private:
  /// Null if the axis has none.
  [[nodiscard]] const double* table_of(std::size_t axis) const;
  [[nodiscard]] std::vector<const double*> mixings() const;

  std::vector<double> plan_;
};

}  // namespace dicemill
