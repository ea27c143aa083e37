#pragma once

#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// Adds [inputs], [correlations] and [rank_correlations] to a model that has its bounds and tables.
void read_inputs(Model& model, const Setting& job);

}  // namespace dicemill
