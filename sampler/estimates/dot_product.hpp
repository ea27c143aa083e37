#pragma once

#include <array>
#include <cstddef>
#include <numeric>

namespace dicemill {

/// In a fixed order that vectorises.
inline double dot_product(const double* one, const double* other, std::size_t count) {
  std::array<double, 8> parts{};
  std::size_t i = 0;
  for (; i + parts.size() <= count; i += parts.size()) {
    for (std::size_t part = 0; part < parts.size(); ++part)
      parts[part] += one[i + part] * other[i + part];
  }
  for (; i < count; ++i) parts[0] += one[i] * other[i];
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

}  // namespace dicemill
