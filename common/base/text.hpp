#pragma once

#include <string>
#include <string_view>

namespace dicemill {

/// Spells out control characters, so that users' text cannot drive a terminal. Newlines and tabs
/// are kept only if `multiline`.
std::string printable(std::string_view text, bool multiline = false);

/// Quoted, if a shell would not take it as one word.
std::string shell_word(const std::string& text);

}  // namespace dicemill
