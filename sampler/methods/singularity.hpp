#pragma once

#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// Whether an output seems to have an infinite variance. No proposal follows such a model all the
/// way up, so a measurement misses its highest values, and cannot know it.
bool looks_singular(const Lesson& lesson, std::size_t output);

}  // namespace dicemill
