#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/inputs/input_map.hpp"
#include "kernels/layout.hpp"
#include "kernels/points.hpp"

namespace dicemill {

/// Samples of one round, as a model gets them.
struct ModelPoints {
  std::vector<StrandPiece> pieces;
  /// Point after point: the coordinates, then the inputs.
  std::vector<double> coordinates;
  std::vector<double> weights;
  /// For a program's own random numbers.
  std::vector<std::uint64_t> seeds;
  std::vector<bool> are_excused;
};

/// What a sample adds to a bin of a histogram, before it is weighted.
struct Tally {
  std::size_t sample = 0;
  std::size_t slot = 0;
  double weight = 0;
};

/// What a device does before and after a compiled model, done here: for a model that is a program,
/// and for whoever wants to know a sample's point.
class HostModel {
 public:
  explicit HostModel(const Model& model);
  /// From what `packed` gave.
  explicit HostModel(std::span<const double> numbers);
  HostModel(const HostModel&) = delete;
  HostModel& operator=(const HostModel&) = delete;

  [[nodiscard]] std::vector<double> packed() const;
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Without the columns.
  [[nodiscard]] std::size_t own_outputs() const { return own_outputs_; }

  void set_round(Round round);
  [[nodiscard]] const Round& round() const { return round_; }
  ModelPoints points_in(Range range);

  /// The reply that the round wants, given the model's own outputs at these points, and its
  /// tallies in the order of their samples.
  [[nodiscard]] Reply reply_to(const ModelPoints& points, std::span<const double> outputs,
                               std::span<const Tally> tallies = {}) const;

 private:
  /// Adds samples from this address to the end of its block at most, and returns how many.
  std::uint64_t add_block(ModelPoints& points, std::uint64_t address, std::uint64_t wanted,
                          std::uint64_t box);

  Shape shape_;
  std::size_t own_outputs_ = 0;
  std::vector<Axis> axes_;
  std::vector<Column> columns_;
  InputMap inputs_;
  Planner planner_{shape_.axes};
  std::vector<double> block_ = std::vector<double>(DM_ROOM_FOR(shape_.axes) * DM_LANES);
  Round round_;
  StrandIndex strands_;
};

/// The weights that devices give to a round's samples.
std::vector<double> weights_of(const Model& model, Round round);

}  // namespace dicemill
