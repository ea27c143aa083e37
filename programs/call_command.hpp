#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

// The {placeholders} in a program's command. `{{` and `}}` are braces.

namespace dicemill {

using PlaceholderValues = std::map<std::string, std::string>;

/// Throws an Error if a brace is never closed.
std::set<std::string> placeholders_in(const std::vector<std::string>& command);

/// There must be a value for each placeholder. Every word stays one argument.
std::vector<std::string> filled_command(const std::vector<std::string>& command,
                                        const PlaceholderValues& values);

}  // namespace dicemill
