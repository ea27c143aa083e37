#pragma once

#include <cstdint>

namespace dicemill {

/// Raise it in a release whose built-in methods ask for other rounds, or whose rounds mean other
/// points. A run that is resumed then starts a new epoch: see docs/reference/run-file.md.
inline constexpr std::uint64_t methods_version = 4;

}  // namespace dicemill
