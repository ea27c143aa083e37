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

/// The reference points of a search and of the trainers' last training batches.
class CoverageCheck {
 public:
  CoverageCheck(const Search& search, const std::vector<Trainer*>& trainers, const Shape& shape);

  [[nodiscard]] const Search& search() const { return search_; }
  /// That of a trainer's proposal, or of uniform points if it is null.
  [[nodiscard]] Reach reach_of(const Trainer* trainer) const;

 private:
  const Search& search_;
  std::vector<ReferencePoints> training_points_;
};

/// Finds which of the trainers' proposals, or none, gives the smallest errors, with pilots of at
/// most `samples` each.
Choice choose_by_pilot_runs(Session& session, const std::vector<Trainer*>& trainers,
                            const CoverageCheck& coverage_check, std::uint64_t samples);

}  // namespace dicemill
