#pragma once

#include <string>
#include <string_view>

#include "common/input/setting.hpp"

// The only door to the TOML library.

namespace dicemill {

/// The top table of a TOML document. `file` is its name for messages, if it has one.
Setting parse_toml(std::string_view text, const std::string& file);

/// One TOML value from the command line. `name` stands for it in messages.
Setting parse_toml_value(std::string_view text, const std::string& name);

/// The text as a TOML string, in quotes.
std::string toml_string(std::string_view text);

}  // namespace dicemill
