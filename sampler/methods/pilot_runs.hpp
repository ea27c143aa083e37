#pragma once

#include <string>
#include <vector>

#include "sampler/methods/trainer.hpp"

namespace dicemill {

struct Choice {
  /// Null if the points go through no trained proposal.
  Trainer* winner = nullptr;
  Round proposal = uniform_proposal();
  std::string reason;
  /// Those whose pilots were so much worse that more training will not close the gap.
  std::vector<const Trainer*> outclassed;
  /// The same of all lattices, and of all else beside a lattice that needs no map.
  bool are_lattices_outclassed = false, is_training_outclassed = false;
};

/// What a choice is made for.
struct Prospect {
  /// The most for one pilot.
  std::uint64_t pilot_samples = 0;
  /// About how many samples the winner will get, and the budget that its design must fit.
  std::uint64_t samples = 0, budget = 0;
  /// No lattice is tried whose points are sparser than this anywhere, and none at all if it is 0.
  double most_sparseness = 0;
  /// The aim is an error for the least work, and not the least error for a number of samples.
  bool weighs_work = false;
  bool has_paths = false;
  /// For each output, by how much uniform Sobol points do better than their pilot.
  std::vector<double> uniform_gains;
};

/// The reference points of a search and of the trainers' last training batches.
class CoverageCheck {
 public:
  CoverageCheck(const Search& search, const std::vector<Trainer*>& trainers, const Shape& shape);

  [[nodiscard]] const Search& search() const { return search_; }
  /// That of a trainer's proposal, or of uniform points if it is null, behind a lattice of this
  /// order.
  [[nodiscard]] Reach reach_of(const Trainer* trainer, unsigned lattice_order = 0) const;

 private:
  const Search& search_;
  std::vector<ReferencePoints> training_points_;
};

/// Finds which of the trainers' proposals, or none, gives the smallest errors, and on which points.
Choice choose_by_pilot_runs(Session& session, const std::vector<Trainer*>& trainers,
                            const CoverageCheck& coverage_check, const Prospect& prospect);

}  // namespace dicemill
