#pragma once

#include <string>
#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

struct Choice {
  /// Null for uniform sampling.
  Trainer* winner = nullptr;
  std::string reason;
  /// Those whose pilots were so much worse that more training will not close the gap.
  std::vector<const Trainer*> outclassed;
};

/// The witnesses of a search and of the trainers' last lessons.
class Jury {
 public:
  Jury(const Search& search, const std::vector<Trainer*>& trainers, const Shape& shape);

  [[nodiscard]] const Search& search() const { return search_; }
  /// That of a trainer's proposal, or of uniform points if it is null.
  [[nodiscard]] Reach reach_of(const Trainer* trainer) const;

 private:
  const Search& search_;
  std::vector<Witnesses> lessons_;
};

/// Finds which of the trainers' proposals, or none, gives the smallest errors, with pilots of at
/// most `samples` each.
Choice hold_contest(Session& session, const std::vector<Trainer*>& trainers, const Jury& jury,
                    std::uint64_t samples);

}  // namespace dicemill
