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

/// As the sampler has them: the model's coordinates, its inputs, and last the components of paths.
std::vector<Axis> axes_of(const Model& model);

/// As the model has them: "x[0]", "load", "path[0][0]", "flaw[0]", ...
std::vector<std::string> axis_names(const Model& model);

/// The outputs as they are declared: "profile[0]" to "profile[19]" become "profile[20]".
std::vector<std::string> declared_outputs(const std::vector<std::string>& outputs);

/// An output that is made from one of the model's own (portable/columns.h).
struct Column {
  /// DM_DEVIATION, DM_SQUARE, ...
  int kind = 0;
  /// Among the outputs.
  std::size_t source = 0, target = 0;
  /// Where its centre, and then its scale, lie among the parameters.
  std::size_t constants = 0;
  /// For DM_BEYOND and DM_EXCESS: the probability that it is for.
  double p = 0;
  /// For those two: the first slot of its grid. That of DM_EXCESS is filled by the sampler alone.
  std::size_t grid = 0;
};

/// Where things lie among a model's slots and in its data.
struct Layout {
  explicit Layout(const Model& model);

  /// Its outputs and parameters include those of the columns.
  Shape shape;
  std::vector<Column> columns;
  /// For each histogram.
  std::vector<std::size_t> first_slots;
  /// In doubles, for each axis of each histogram.
  std::vector<std::vector<std::size_t>> edge_offsets;
  std::vector<std::size_t> table_offsets;
  /// Without the plan for the inputs, which comes last.
  std::size_t data_size = 0;
};

/// The bytes of the doubles that a model's code reads: axes, edges, tables, and any InputMap.
std::string data_of(const Model& model);

}  // namespace dicemill
