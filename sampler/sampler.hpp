#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/round.hpp"
#include "sampler/estimate.hpp"

namespace dicemill {

struct BinMean {
  /// Counted over all histograms.
  std::uint32_t bin = 0;
  double mean = 0;
};

/// What a strand's samples came to.
struct StrandResult {
  /// For each output.
  std::vector<Quad> sums;
  /// The largest absolute term of each sum.
  std::vector<double> largest;
  /// Only the bins in which something was tallied.
  std::vector<BinMean> bins;
};

/// A whole round: its strands' results or, if it wanted values, each sample's weighted outputs.
struct RoundResult {
  std::vector<StrandResult> strands;
  std::vector<double> values;
};

/// A sampler's view of its run. It shows neither the clock, the pool nor the target, so that the
/// samples that are chosen cannot depend on them.
class Session {
 public:
  virtual ~Session() = default;

  [[nodiscard]] virtual const Shape& shape() const = 0;
  [[nodiscard]] virtual std::uint64_t samples_spent() const = 0;
  [[nodiscard]] virtual std::uint64_t samples_left() const = 0;

  /// The first of `count` addresses that no other sample of this run has.
  virtual std::uint64_t fresh_addresses(std::uint64_t count) = 0;

  /// Fills in the job's seed and parameters, and runs the round. When the run is interrupted or out
  /// of time this throws, which the sampler must let pass.
  virtual RoundResult evaluate(Round& round) = 0;

  /// Makes these the run's findings. If they meet the target, the run is over and this throws.
  virtual void report(std::shared_ptr<const Findings> findings) = 0;

  /// Tells the user which method the findings come from, and why.
  virtual void explain(const std::string& method, const std::string& reason) = 0;
};

/// Decides where to sample.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Evaluates rounds and reports findings, and returns when it can do no more within the budget.
  virtual void run(Session& session) = 0;
};

}  // namespace dicemill
