#include "cli/top/line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cwchar>
#include <cwctype>

namespace dicemill::top {
namespace {

// Accents are the only safe zero-width characters. Others reverse text, or change its width.
bool keeps_columns(wchar_t code) {
  const int width = wcwidth(code);
  if (width != 0) return width > 0;
  const bool selects_variant = code >= 0xfe00 && code <= 0xfe0f;
  return !selects_variant &&
         std::iswctype(static_cast<std::wint_t>(code), std::wctype("combining")) != 0;
}

Line cut_mark(Style style) { return {glyph("…", "~"), style}; }

}  // namespace

const char* glyph(const char* fancy, const char* ascii) {
  return wcwidth(L'…') == 1 && wcwidth(L'█') == 1 ? fancy : ascii;
}

Line::Line(std::string_view text, Style style) {
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t code = 0;
    std::size_t length = std::mbrtowc(&code, text.data(), text.size(), &state);
    if (length == 0 || length > text.size()) length = 1;
    if (keeps_columns(code)) {
      letters_.push_back({code, static_cast<std::uint8_t>(wcwidth(code)), style});
    } else {
      const std::string spelled =
          length == 1 ? fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()))
                      : fmt::format("\\u{:04x}", static_cast<unsigned>(code));
      for (const char letter : spelled) letters_.push_back({letter, 1, style});
    }
    text.remove_prefix(length);
  }
}

Line& Line::add(const Line& more) {
  letters_.insert(letters_.end(), more.letters_.begin(), more.letters_.end());
  return *this;
}

Line& Line::restyle(Style style) {
  for (Letter& letter : letters_) letter.style = style;
  return *this;
}

Line Line::fitted(int columns, bool flush_right) const {
  if (columns <= 0) return {};
  Line line = *this;
  if (int used = width(); used > columns) {
    Style style = Style::plain;
    for (; used >= columns; line.letters_.pop_back()) {
      used -= line.letters_.back().width;
      style = line.letters_.back().style;
    }
    line.add(cut_mark(style));
  }
  const auto padding = static_cast<std::size_t>(columns - line.width());
  line.letters_.insert(flush_right ? line.letters_.begin() : line.letters_.end(), padding, {});
  return line;
}

Line Line::abridged(int columns) const {
  if (width() <= columns) return *this;
  if (columns < 4) return fitted(columns);
  Line line = fitted(columns / 2);
  const Line tail = shifted(width() - (columns - columns / 2) - 1);
  line.letters_.insert(line.letters_.end(), tail.letters_.begin() + 1, tail.letters_.end());
  return line;
}

Line Line::shifted(int columns) const {
  if (columns <= 0 || letters_.empty()) return *this;
  auto first = letters_.begin();
  for (; first != letters_.end() && (columns >= 0 || first->width == 0); ++first) {
    columns -= first->width;
  }
  Line line = cut_mark(Style::faint);
  line.letters_.insert(line.letters_.end(), first, letters_.end());
  return line;
}

int Line::width() const {
  int columns = 0;
  for (const Letter& letter : letters_) columns += letter.width;
  return columns;
}

Line spread(Line left, const Line& right, int columns) {
  const int room = columns - left.width();
  if (room > right.width()) left.add(right.fitted(room, true));
  return left.fitted(columns);
}

}  // namespace dicemill::top
