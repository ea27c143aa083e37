#include "common/input/plain_text.hpp"

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace dicemill {

std::string_view plain_text(std::string_view start, std::string_view file) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw InputError("{}:1: the file is saved as UTF-16 (\"Unicode\"); save it as UTF-8", file);
  }
  if (start.find('\0') != std::string_view::npos) {
    throw InputError(
        "{}:1: the file is not plain text, but UTF-16, a workbook or another binary format; "
        "save it as UTF-8 text",
        file);
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
  return start;
}

std::string in_quotes(std::string_view text) {
  std::size_t length = 60;
  if (text.size() <= length) return fmt::format("'{}'", printable(text));
  // Cut between UTF-8 characters, not inside one.
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80U) --length;
  return fmt::format("'{}...'", printable(text.substr(0, length)));
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

}  // namespace dicemill
