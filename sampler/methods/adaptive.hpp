#pragma once

#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// Measures with uniform points of the sequence, and lets the search look. If there are trainers,
/// it then trains, freezes the best proposal, and measures anew; and does so again on a larger
/// scale, until the run ends. Only the last measurement gives the result.
void sample_in_stages(Session& session, Search& search, Sequence sequence,
                      const std::vector<Trainer*>& trainers);

}  // namespace dicemill
