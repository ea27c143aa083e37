#pragma once

#include <compare>
#include <cstdint>

namespace dicemill {

/// The items `begin` to `end - 1` of a batch.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  auto operator<=>(const Range&) const = default;
};

}  // namespace dicemill
