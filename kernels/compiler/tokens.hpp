#pragma once

#include <string_view>

namespace dicemill {

bool is_word_byte(char byte);
bool starts_number(std::string_view text);

/// The word, number or quoted text that `text` starts with, or else its first byte.
std::string_view first_token(std::string_view text);

}  // namespace dicemill
