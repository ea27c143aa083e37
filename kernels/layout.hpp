#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dicemill/model.hpp"
#include "kernels/portable/domain.h"
#include "kernels/round.hpp"

namespace dicemill {

struct Axis {
  /// DM_UNIT, DM_BOUNDED, ...
  int kind = DM_UNIT;
  dm_axis placement{};
};

/// The model's coordinates, then its inputs.
std::vector<Axis> axes_of(const Model& model);

/// Where things lie among a model's slots and in its data.
struct Layout {
  explicit Layout(const Model& model);

  Shape shape;
  /// For each histogram.
  std::vector<std::size_t> first_slots;
  /// In doubles, for each axis of each histogram.
  std::vector<std::vector<std::size_t>> edge_offsets;
  std::vector<std::size_t> table_offsets;
  std::size_t data_size = 0;
};

/// The bytes of the doubles that a model's code reads: axes, edges, tables.
std::string data_of(const Model& model);

}  // namespace dicemill
