#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

/// The line of a timings file that names its columns.
struct TimingsHeader {
  /// Of the places below, for a column that is not there.
  static constexpr std::size_t none = std::string_view::npos;

  char separator = ',';
  std::vector<std::string> cells;
  /// Places in `cells`.
  std::size_t step = none;
  std::size_t rank = none;
  std::size_t seconds = none;
  /// One of the three that stands twice.
  std::string_view repeated;

  /// Those of the three that it lacks.
  [[nodiscard]] std::vector<std::string_view> missing() const;
};

/// Reads any line as a header, with the separator that finds the most of the three names.
TimingsHeader read_timings_header(std::string_view line, std::optional<char> declared_separator);

}  // namespace dicemill
