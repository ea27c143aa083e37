#pragma once

#include <string>
#include <string_view>

// What job files and tables have in common as text.

namespace dicemill {

/// The start of a file without its UTF-8 byte-order mark. Throws an InputError if it is UTF-16 or
/// no text at all.
std::string_view plain_text(std::string_view start, std::string_view file);

/// A user's text for a message: in quotes, printable, and cut if it is long.
std::string in_quotes(std::string_view text);

/// Without the spaces and tabs around it.
std::string_view trimmed(std::string_view text);

}  // namespace dicemill
