#pragma once

#include <span>
#include <vector>

#include "dicemill/model.hpp"

namespace dicemill::inputs {

/// An input's quantile function, as portable/inputs.h reads it. `tables` are the model's. Throws
/// an InputError whose message goes on from the input's name.
std::vector<double> quantile_table(const Input& input, std::span<const Table> tables);

/// What such a table makes of a score.
double value_in(const double* table, double score);

}  // namespace dicemill::inputs
