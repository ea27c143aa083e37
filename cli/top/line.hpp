#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Styled text of a known width. What can be shown, and how wide it is, follows LC_CTYPE.

namespace dicemill::top {

enum class Style : std::uint8_t { plain, faint, strong, focus, farm, foreign, warning, bad, alarm };

/// `fancy` where the locale has such characters, and `ascii` elsewhere.
const char* glyph(const char* fancy, const char* ascii);

class Line {
 public:
  struct Letter {
    wchar_t code = L' ';
    /// In columns: 0 for an accent, 2 for a wide letter.
    std::uint8_t width = 1;
    Style style = Style::plain;
  };

  Line() = default;
  /// Takes any bytes, and spells out those that are no printable text.
  Line(std::string_view text, Style style = Style::plain);

  Line& add(const Line& more);
  Line& add(std::string_view text, Style style) { return add(Line(text, style)); }
  Line& restyle(Style style);

  /// Exactly this wide: padded, or cut with a mark.
  [[nodiscard]] Line fitted(int columns, bool flush_right = false) const;
  /// At most this wide, cut in the middle: names tend to differ at their ends.
  [[nodiscard]] Line abridged(int columns) const;
  /// Without its first columns, and with a mark in their place.
  [[nodiscard]] Line shifted(int columns) const;

  [[nodiscard]] int width() const;
  [[nodiscard]] const std::vector<Letter>& letters() const { return letters_; }

 private:
  std::vector<Letter> letters_;
};

/// One text at each edge of a line this wide. The right one is left out if both do not fit.
Line spread(Line left, const Line& right, int columns);

}  // namespace dicemill::top
