#pragma once

#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

/// What a method has to work with.
struct Means {
  Sequence sequence = Sequence::sobol;
  std::vector<Trainer*> trainers = {};
  bool tries_lattices = false;
};

/// Measures with uniform points of the sequence, and lets the search look. If there are other
/// means, it then trains, freezes the best proposal, and measures anew; and does so again on a
/// larger scale, until the run ends. Only the last measurement gives the result.
void sample_in_stages(Session& session, Search& search, const Means& means);

}  // namespace dicemill
