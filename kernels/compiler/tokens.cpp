#include "kernels/compiler/tokens.hpp"

#include <cctype>

namespace dicemill {

bool is_word_byte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalnum(code) != 0 || byte == '_' || byte == '$' || code >= 0x80;
}

bool starts_number(std::string_view text) {
  const std::size_t first = text.starts_with('.') && text.size() > 1 ? 1 : 0;
  return std::isdigit(static_cast<unsigned char>(text[first])) != 0;
}

std::string_view first_token(std::string_view text) {
  std::size_t size = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (size < text.size() && text[size] != text[0]) size += text[size] == '\\' ? 2 : 1;
    return text.substr(0, size + 1);
  }
  const bool is_number = starts_number(text);
  if (!is_number && !is_word_byte(text[0])) return text.substr(0, 1);
  while (size < text.size() && (is_word_byte(text[size]) || (is_number && text[size] == '.'))) {
    ++size;
  }
  return text.substr(0, size);
}

}  // namespace dicemill
