#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "sampler/replicates.hpp"

namespace dicemill {

/// Samples from one frozen proposal, in replicates that double in length, a few at a time.
class Measurement {
 public:
  /// `proposal` is a round without strands. The first `extend` draws about `first_samples`.
  Measurement(Session& session, Round proposal, std::uint64_t first_samples = 0);

  /// Draws more samples, or returns false if the budget allows none.
  bool extend();

  [[nodiscard]] std::uint64_t samples() const { return replicates_->samples(); }
  [[nodiscard]] Findings findings() const;

 private:
  /// How much a replicate's sum varied for each output, when all were of this length.
  struct Level {
    double length = 0;
    std::vector<double> spreads;
  };

  bool run_round();
  [[nodiscard]] Level level_of(const Findings& findings) const;

  Session& session_;
  Round round_;
  std::shared_ptr<Replicates> replicates_;
  std::vector<std::uint64_t> first_addresses_;
  std::uint64_t first_samples_;
  std::uint64_t first_length_;
  std::deque<Level> levels_;
  /// The replicate that grows next.
  std::size_t next_ = 0;
};

}  // namespace dicemill
