#pragma once

#include <cstdint>
#include <span>

#include "kernels/round.hpp"

namespace dicemill {

/// Recomputes the point in the unit cube that every device chooses for an address, and returns the
/// weight that the round's proposal gives it.
double choose_point(const Round& round, std::uint64_t address, std::span<double> point);

}  // namespace dicemill
