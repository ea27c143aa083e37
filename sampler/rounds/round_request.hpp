#pragma once

#include <cstdint>

#include "dicemill/round.hpp"

// What a run does to a round that a sampler asks for, before it is evaluated.

namespace dicemill {

/// Throws an Error if the round is empty, or past a limit.
void check_size(const Round& round, const Shape& shape);

/// The round with each call's number in the run as its address, so that no two share a seed. Throws
/// an Error if the round would choose a called program's points.
Round with_numbered_calls(Round round, std::uint64_t first);

}  // namespace dicemill
