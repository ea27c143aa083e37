#include "common/base/text.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

namespace dicemill {

std::string printable(std::string_view text, bool multiline) {
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    const bool layout = multiline && (byte == '\n' || byte == '\t');
    if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // a C1 control in UTF-8
      safe += fmt::format("\\u{:04x}", next);
      ++i;
    } else if ((byte < 0x20 && !layout) || byte == 0x7f) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += text[i];
    }
  }
  return safe;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/.-_,=+:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

}  // namespace dicemill
