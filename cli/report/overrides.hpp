#pragma once

#include <string>
#include <vector>

#include "common/input/setting.hpp"
#include "dicemill/job.hpp"

namespace dicemill::report {

/// A run file keeps the job as it ran and the job file as it was written, but not the flags. These
/// are the TABLE.KEY=VALUE that lead from the one to the other, for all but the goal, the seed, the
/// method, the model's code and the tables.
std::vector<std::string> assignments_between(const Setting& written, const Job& job);

/// Null if there is no such key.
const Setting* setting_at(const Setting& written, std::string_view table, std::string_view key);

std::string toml_string(const std::string& text);

}  // namespace dicemill::report
