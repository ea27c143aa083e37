#include "cli/imbalance/timings_header.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/input/table_cells.hpp"

namespace dicemill {
namespace {

struct TimingsColumn {
  std::string_view name;
  std::size_t TimingsHeader::*place;
};

constexpr std::array<TimingsColumn, 3> timings_columns{{{"step", &TimingsHeader::step},
                                                        {"rank", &TimingsHeader::rank},
                                                        {"seconds", &TimingsHeader::seconds}}};

TimingsHeader timings_header_split_at(std::string_view line, char separator) {
  TimingsHeader header{.separator = separator, .cells = split_cells(line, separator)};
  const auto same = [](unsigned char typed, char ours) { return std::tolower(typed) == ours; };
  for (std::size_t i = 0; i < header.cells.size(); ++i) {
    for (const auto& [name, place] : timings_columns) {
      if (!std::ranges::equal(header.cells[i], name, same)) continue;
      if (header.*place != TimingsHeader::none) header.repeated = name;
      header.*place = i;
    }
  }
  return header;
}

}  // namespace

std::vector<std::string_view> TimingsHeader::missing() const {
  std::vector<std::string_view> names;
  for (const auto& [name, place] : timings_columns) {
    if (this->*place == none) names.push_back(name);
  }
  return names;
}

TimingsHeader read_timings_header(std::string_view line, std::optional<char> declared_separator) {
  if (line.starts_with('#')) line.remove_prefix(1);  // as numpy and gnuplot have it
  TimingsHeader best = timings_header_split_at(line, declared_separator.value_or(','));
  for (const char separator : std::string_view(",;\t| ")) {
    // Spaces come last, and only alone, because they also stand within names.
    if (separator == ' ' && line.find_first_of(",;|") != std::string_view::npos) break;
    TimingsHeader header = timings_header_split_at(line, separator);
    if (header.missing().size() < best.missing().size()) best = std::move(header);
  }
  return best;
}

}  // namespace dicemill
