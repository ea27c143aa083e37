#pragma once

#include <cstdint>

#include "dicemill/model.hpp"
#include "dicemill/round.hpp"

// What a run does to a round that a sampler asks for, before it is evaluated.

namespace dicemill {

/// Throws an Error if the round is empty, or past a limit.
void check_size(const Round& round, const Shape& shape);

/// The round with each call's number in the run as its address, so that no two share a seed. Throws
/// an Error if the round would choose a called program's points.
Round with_numbered_calls(Round round, std::uint64_t first);

/// Whether a round's sums are sure to take little memory, and so can travel and be kept in one
/// piece.
bool has_small_sums(const Model& model);

}  // namespace dicemill
