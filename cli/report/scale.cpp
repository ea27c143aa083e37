#include "cli/report/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/report/html.hpp"

namespace dicemill::report {
namespace {

/// Within these, no width or step overflows or vanishes.
constexpr double largest_shown = 1e300;
constexpr double smallest_shown = 1e-300;

int decade_at(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

std::string power_of_ten(int exponent) {
  constexpr std::array digits = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = exponent < 0 ? "10⁻" : "10";
  for (const char digit : std::to_string(std::abs(exponent))) {
    text += digits.at(static_cast<std::size_t>(digit - '0'));
  }
  return text;
}

std::string with_decimals(double value, int decimals) {
  return fmt::format("{}{:.{}f}", value < 0 ? "−" : "", std::fabs(value), std::max(decimals, 0));
}

Ruler linear_ruler(const Scale& scale, int most_labels) {
  const double rough = (scale.high - scale.low) / most_labels;
  const double unit = std::pow(10.0, decade_at(rough));
  const double ratio = rough / unit * 0.999;
  const double step = unit * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  const double first = std::ceil(scale.low / step - 1e-9);
  const double size = std::max(std::fabs(scale.low), std::fabs(scale.high));

  Ruler ruler{.title = shortened(scale.title, 40)};
  const int digits = decade_at(size) - decade_at(step) + 1;
  const bool has_offset = digits > 5;
  if (has_offset) {
    ruler.title +=
        fmt::format(" {} {:.{}g}", first < 0 ? "+" : "−", std::fabs(first * step), digits);
  }
  int exponent = decade_at(has_offset ? step : size);
  if (exponent > -3 && exponent < 5) exponent = 0;
  if (exponent != 0) ruler.title += " (×" + power_of_ten(exponent) + ")";
  for (int i = 0; i <= most_labels && (first + i) * step <= scale.high + step * 1e-9; ++i) {
    const double shown = (has_offset ? i : first + i) * step / std::pow(10.0, exponent);
    ruler.ticks.push_back({(first + i) * step, with_decimals(shown, exponent - decade_at(step))});
  }
  return ruler;
}

Ruler log_ruler(const Scale& scale, int most_labels) {
  const double decades = std::log10(scale.high) - std::log10(scale.low);
  const int stride = static_cast<int>(std::ceil(decades / (most_labels + 1)));
  const bool is_plain = scale.low > 5e-4 && scale.high < 5e4;
  Ruler ruler{.title = shortened(scale.title, 40)};
  for (int decade = decade_at(scale.low); decade <= decade_at(scale.high); ++decade) {
    for (int digit = 1; digit <= (decades < 9 ? 9 : 1); ++digit) {
      Tick tick{digit * std::pow(10.0, decade)};
      if (tick.value < scale.low * (1 - 1e-9) || tick.value > scale.high * (1 + 1e-9)) continue;
      if (digit == 1 ? decade % stride == 0 : decades < 1.8 && (digit == 2 || digit == 5)) {
        tick.label = is_plain
                         ? with_decimals(tick.value, -decade)
                         : (digit == 1 ? "" : fmt::format("{}×", digit)) + power_of_ten(decade);
      }
      if (decades < 40 || !tick.label.empty()) ruler.ticks.push_back(tick);
    }
  }
  return ruler;
}

}  // namespace

bool Scale::can_show(double value) const { return std::isfinite(value) && (!is_log || value > 0); }

void Scale::hold(double value) {
  if (!can_show(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

Scale Scale::padded(double fraction) const {
  const auto along = [&](double value) {
    return is_log ? std::log10(std::clamp(value, smallest_shown, largest_shown))
                  : std::clamp(value, -largest_shown, largest_shown);
  };
  const double from = is_empty() ? 0 : along(low);
  const double to = is_empty() ? 1 : along(high);
  double margin = (to - from) * fraction;
  if (to - from < std::max(std::fabs(from) * 1e-13, smallest_shown)) {
    margin = is_log ? 0.5 : std::fabs(from) < smallest_shown ? 1 : std::fabs(from) / 10;
  }
  if (!is_log) return {title, false, from - margin, to + margin};
  return {title, true, std::pow(10.0, std::max(from - margin, -305.0)),
          std::pow(10.0, std::min(to + margin, 305.0))};
}

double Scale::place(double value) const {
  if (!is_log) return (value - low) / (high - low);
  if (value <= 0) return -1;
  return (std::log(value) - std::log(low)) / (std::log(high) - std::log(low));
}

Ruler Scale::ruler(int most_labels) const {
  return is_log && high / low > 5 ? log_ruler(*this, most_labels)
                                  : linear_ruler(*this, most_labels);
}

bool spans_factor(const std::vector<double>& values, double factor) {
  Scale positive{.is_log = true};
  for (const double value : values) {
    if (value < 0) return false;
    positive.hold(value);
  }
  return positive.high > positive.low * factor;
}

}  // namespace dicemill::report
