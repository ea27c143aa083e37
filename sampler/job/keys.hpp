#pragma once

#include <string>
#include <vector>

#include "common/input/setting.hpp"

namespace dicemill {

/// The keys of a [[model.program]].
const std::vector<std::string>& program_keys();

/// Refuses a key that `table` may not hold, and suggests the nearest of `known`.
void check_keys(const Setting& table, const std::vector<std::string>& known);

/// Checks the top of a job and its tables for unknown and misplaced keys.
void check_layout(const Setting& job);

/// The names of a job's tables, its name, and the keys of [model] and [sampler].
std::vector<std::string> job_keywords();

/// The table that has this among its fixed keys. Empty if it belongs at the top of a job.
std::string table_of_keyword(std::string_view keyword);

/// The entries of one of the job's tables, which may be missing.
const std::vector<Setting>& entries_of(const Setting& job, std::string_view key, std::size_t limit);

/// Those of the names that are this one, or elements of an array of this name.
std::vector<std::string> named_by(const std::string& name, const std::vector<std::string>& names);

/// `name`, which was written at `where`, if a model can use it as a name in C.
const std::string& c_name(const std::string& name, const Setting& where);

}  // namespace dicemill
