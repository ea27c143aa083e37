#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/input/setting.hpp"

// Writes the command line's values into a job's settings, before they are checked.

namespace dicemill {

/// Whether --set may name a parameter, an input or a table that the job lacks. With a job file,
/// such a name is a typo that would change nothing.
enum class NewNames : bool { refused, allowed };

/// Applies one `--set TABLE.KEY=VALUE`.
void apply_assignment(Setting& job, std::string_view assignment, NewNames new_names);

/// Applies a table whose keys are among `job_keywords`. One that names a table of the job replaces
/// just the entries that it has.
void apply_keywords(Setting& job, const Setting& keywords, NewNames new_names);

/// Puts a flag's value, if it was given, at `keys`, such as {"sampler", "seed"}.
void apply_flag(Setting& job, const std::vector<std::string>& keys, std::string_view flag,
                const std::optional<std::string>& value);

}  // namespace dicemill
