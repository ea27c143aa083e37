#pragma once

#include <string>
#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

struct Choice {
  /// Null for uniform sampling.
  const Trainer* winner = nullptr;
  std::string reason;
  /// Those whose pilots were so much worse that more training will not close the gap.
  std::vector<const Trainer*> outclassed;
};

/// Finds which of the trainers' proposals, or none, gives the smallest errors, with pilots of at
/// most `samples` each.
Choice hold_contest(Session& session, const std::vector<Trainer*>& trainers, std::uint64_t samples);

/// The share of what matters that this many samples of a trainer's proposal (null: uniform ones)
/// would hardly ever reach, as the trainers' last lessons tell.
double share_out_of_reach(const Trainer* trainer, const std::vector<Trainer*>& trainers,
                          std::uint64_t samples);

}  // namespace dicemill
