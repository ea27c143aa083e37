#pragma once

#include <limits>
#include <string>
#include <vector>

namespace dicemill::report {

struct Tick {
  double value = 0;
  /// Empty for a minor tick.
  std::string label;
};

struct Ruler {
  std::vector<Tick> ticks;
  /// The scale's title, with any offset and power of ten that the labels leave out.
  std::string title;
};

/// One axis of a plot. It starts empty, and grows to hold the values that it is shown.
struct Scale {
  std::string title;
  bool is_log = false;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  [[nodiscard]] bool can_show(double value) const;
  void hold(double value);
  [[nodiscard]] bool is_empty() const { return low > high; }

  /// With this fraction added at both ends, and with some width even if it held one value or none.
  [[nodiscard]] Scale padded(double fraction) const;

  // These need some width.
  /// 0 at the low end, 1 at the high one.
  [[nodiscard]] double place(double value) const;
  [[nodiscard]] Ruler ruler(int most_labels) const;
};

/// Whether none is negative, and the positive ones span more than this factor.
bool spans_factor(const std::vector<double>& values, double factor);

}  // namespace dicemill::report
