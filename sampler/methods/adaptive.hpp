#pragma once

#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// Trains, freezes the best proposal, and measures; then does so again on a larger scale, until
/// the run ends. Only the last measurement gives the result.
void sample_adaptively(Session& session, const std::vector<Trainer*>& trainers);

}  // namespace dicemill
