#include "sampler/job/sections/edges.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "kernels/portable/math.h"

namespace dicemill {
namespace {

// The power of ten that turns both ends into whole numbers, so small that their weighted sums are
// exact too.
std::optional<double> decimal_scale(Bounds range, double bins) {
  constexpr double largest_exact = 0x1p53;
  const double size = std::max({std::abs(range.low), std::abs(range.high), 1.0});
  double scale = 1;
  while (size * scale * bins < largest_exact) {
    const auto is_whole = [&](double end) { return std::round(end * scale) / scale == end; };
    if (is_whole(range.low) && is_whole(range.high)) return scale;
    scale *= 10;
  }
  return std::nullopt;
}

// Turns 99.99999999999996 into 100. The tolerance covers exp(log(x)) over all doubles.
double snapped_to_round_number(double edge) {
  constexpr int decimals = 5;
  constexpr double tolerance = 1e-12;
  std::array<char, 32> text{};
  const auto written = std::to_chars(text.data(), text.data() + text.size(), edge,
                                     std::chars_format::scientific, decimals);
  double round = edge;
  std::from_chars(text.data(), written.ptr, round);
  return std::abs(round - edge) <= tolerance * edge ? round : edge;
}

template <typename InnerEdge>
std::vector<double> edges_of(Bounds range, std::size_t bins, InnerEdge inner_edge) {
  std::vector<double> edges(bins + 1);
  edges.front() = range.low;
  for (std::size_t i = 1; i < bins; ++i) edges[i] = inner_edge(static_cast<double>(i));
  edges.back() = range.high;
  return edges;
}

}  // namespace

std::vector<double> linear_edges(Bounds range, std::size_t bins) {
  const auto n = static_cast<double>(bins);
  if (const auto scale = decimal_scale(range, n)) {
    const double low = std::round(range.low * *scale);
    const double high = std::round(range.high * *scale);
    const double divisor = n * *scale;
    // Only the division rounds.
    return edges_of(range, bins, [&](double i) { return (low * (n - i) + high * i) / divisor; });
  }
  const double width = range.high - range.low;
  return edges_of(range, bins, [&](double i) { return range.low + width * (i / n); });
}

std::vector<double> log_edges(Bounds range, std::size_t bins) {
  const auto n = static_cast<double>(bins);
  const double start = dm_log(range.low);
  const double span = dm_log(range.high) - start;
  return edges_of(range, bins, [&](double i) {
    return snapped_to_round_number(dm_exp(start + span * (i / n)));
  });
}

}  // namespace dicemill
