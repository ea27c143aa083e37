#include "cli/report/html.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace dicemill::report {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text, true)) {
    if (letter == '<') {
      safe += "&lt;";
    } else if (letter == '>') {
      safe += "&gt;";
    } else if (letter == '&') {
      safe += "&amp;";
    } else if (letter == '"') {
      safe += "&quot;";
    } else {
      safe += letter;
    }
  }
  return safe;
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0U) == 0x80) --most;
  return std::string(text.substr(0, most)) + "…";
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string element(std::string_view tag, std::string_view text, std::string_view style) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     style.empty() ? "" : fmt::format(R"( class="{}")", style), escaped(text));
}

std::string listing(std::string_view title, std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string lines(text);
  std::erase(lines, '\r');
  // A browser drops a newline right after <pre>.
  return fmt::format("{}<pre>\n{}</pre>\n", element("h4", title), escaped(lines));
}

std::string table(const std::vector<std::string>& header,
                  const std::vector<std::vector<std::string>>& rows, std::size_t text_columns) {
  constexpr std::size_t longest_cell = 100;
  const auto row_of = [&](const char* tag, const std::vector<std::string>& cells) {
    std::string row = "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i) {
      row += element(tag, shortened(cells[i], longest_cell), i < text_columns ? "" : "n");
    }
    return row + "</tr>\n";
  };
  std::string html = R"(<div class="table"><table><thead>)" + row_of("th", header) + "</thead>";
  for (const auto& row : rows) html += row_of("td", row);
  return html + "</table></div>\n";
}

std::string figure(std::string_view plots, std::string_view caption) {
  if (plots.empty()) return "";
  return fmt::format("<figure><div class=\"plots\">{}</div>{}</figure>\n", plots,
                     caption.empty() ? "" : element("figcaption", caption));
}

}  // namespace dicemill::report
