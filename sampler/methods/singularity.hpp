#pragma once

#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// Whether an output seems to have an infinite variance, and to rise faster than the lesson's
/// proposal could follow. A measurement then misses the highest values, and cannot know it.
bool looks_singular(const Lesson& lesson, std::size_t output);

}  // namespace dicemill
