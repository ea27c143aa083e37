#pragma once

#include <string>
#include <vector>

#include "common/input/setting.hpp"

namespace dicemill {

/// Refuses a key that `table` may not hold, and suggests the nearest of `known`.
void check_keys(const Setting& table, const std::vector<std::string>& known);

/// Checks the top of a job and its tables for unknown and misplaced keys.
void check_layout(const Setting& job);

/// `name`, which was written at `where`, if a model can use it as a name in C.
const std::string& c_name(const std::string& name, const Setting& where);

}  // namespace dicemill
