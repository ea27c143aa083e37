#include "common/base/readable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

/// The power of ten of a number's first digit, once it is rounded to `digits` of them.
int decade_of(double value, int digits) {
  const std::string text = fmt::format("{:.{}e}", value, digits - 1);
  return std::stoi(text.substr(text.find('e') + 1));
}

}  // namespace

std::string readable(const Estimate& estimate) {
  const double mean = estimate.mean;
  if (std::isnan(mean)) return "unknown";
  if (!estimate.error) return fmt::format("{:.6g} ± unknown", mean);
  const double error = *estimate.error;
  if (error == 0 || !std::isfinite(error)) return fmt::format("{} ± {}", mean, error);

  const int last = decade_of(error, 2) - 1;
  const int first = decade_of(std::max(std::fabs(mean), error), 17);
  if (first - last > 16) return fmt::format("{} ± {:.1e}", mean, error);
  if (last <= 0 && first >= -4) return fmt::format("{0:.{2}f} ± {1:.{2}f}", mean, error, -last);
  const long double unit = std::pow(10.0L, first);
  return fmt::format("({0:.{2}f} ± {1:.{2}f})e{3}", mean / unit, error / unit,
                     std::max(first - last, 0), first);
}

std::string readable_count(double count) {
  for (const char* suffix : {"", "k", "M", "G", "T", "P"}) {
    if (count < 999.5) return fmt::format("{:.3g}{}", count, suffix);
    count /= 1000;
  }
  return fmt::format("{:.3g}E", count);
}

std::string readable_seconds(double seconds) {
  if (seconds < 9.995) return fmt::format("{:.2f} s", seconds);
  const auto whole = static_cast<long long>(std::min(std::round(seconds), 1e15));
  if (whole < 120) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  if (whole < 48LL * 3600) return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
  return fmt::format("{} days", whole / 86400);
}

std::string describe_blind_spot(double probability) {
  // Rounded up, to one digit.
  const auto exponent = static_cast<int>(std::floor(std::log10(probability)));
  const double digit = std::ceil(probability / std::pow(10.0, exponent) - 1e-9);
  return fmt::format("a region of probability under {}e{} may have been missed",
                     digit < 10 ? digit : 1, digit < 10 ? exponent : exponent + 1);
}

}  // namespace dicemill
