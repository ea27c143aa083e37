#pragma once

#include "dicemill/model.hpp"
#include "dicemill/round.hpp"

namespace dicemill {

/// Converts a mixture that version 1 of the methods stored, which had four sizes and links that
/// were not in the model's units. The result draws the same points. Throws an Error if the count of
/// its numbers is wrong.
Mixture in_current_layout(const Mixture& old, const Model& model);

}  // namespace dicemill
