#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

struct Choice {
  /// Null for uniform sampling.
  const Trainer* winner = nullptr;
  std::string reason;
};

/// Finds which of the trainers' proposals, or none, gives the smallest errors, with pilots of about
/// `samples` each.
Choice hold_contest(Session& session, const std::vector<std::unique_ptr<Trainer>>& trainers,
                    std::uint64_t samples);

}  // namespace dicemill
