#pragma once

#include "dicemill/statistics.hpp"

namespace dicemill {

/// The estimates that a target stands for. An output's name, or an array's, takes in its
/// statistics.
std::vector<std::string> estimates_named_by(const std::string& target, const Model& model);

}  // namespace dicemill
