#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/model.hpp"
#include "dicemill/round.hpp"

namespace dicemill {

struct Estimate {
  double mean = 0;
  /// One standard error; nothing if it is not known.
  std::optional<double> error;
};

/// An output's estimate, with what its samples say of how far to trust the error.
struct OutputEstimate : Estimate {
  bool was_always_zero = false;
  /// The result rests on so few samples that the error may be far too small.
  bool is_carried_by_few = false;
  /// What a relative target is relative to, if that is not the mean.
  std::optional<double> size = {};
};

/// A reason why more samples will not improve an output's estimate.
struct Obstacle {
  std::size_t output = 0;
  /// The output has no finite value.
  bool is_divergence = false;
  /// For the user, after the output's name.
  std::string cause;
};

/// What a sampler has found so far.
struct Findings {
  std::vector<OutputEstimate> outputs;
  /// What those are called. Empty if they are the model's outputs, in its order.
  std::vector<std::string> names;
  /// How many samples they rest on.
  std::uint64_t samples = 0;
  /// Independent changes that chance may have made to all outputs together, a list of them for each
  /// output. An output's error is the root of the sum of its list's squares. They carry the
  /// outputs' correlation to derived values, whose errors are unknown without them.
  std::vector<std::vector<double>> deviations;
  /// Gives each histogram's bins, then what fell outside it. It may be slow, and may be called
  /// after the sampler has ended, so it must own what it needs. Unset, there are no histograms.
  std::function<std::vector<Estimate>()> bins;
  /// The sampler has yet to make sure that it missed nothing, so these end no run.
  bool is_provisional = false;
  /// A run does not wait for these outputs to meet its target.
  std::vector<Obstacle> obstacles;
  /// The probability of the largest region that all samples may have missed; 0 if it is not known.
  double blind_spot = 0;
  /// So many of each list's first deviations each come of their own draws, as a replicate's does.
  /// The differences of a sweep pair them, in order, with those of another point.
  std::size_t paired_deviations = 0;
};

/// A sampler's view of its run. It shows neither the clock, the pool nor the target, so that the
/// samples that are chosen cannot depend on them.
class Session {
 public:
  virtual ~Session() = default;

  [[nodiscard]] virtual const Model& model() const = 0;
  [[nodiscard]] virtual const Shape& shape() const = 0;
  [[nodiscard]] virtual std::uint64_t seed() const = 0;
  /// With the parameters that the model has in this run.
  [[nodiscard]] virtual SampleCost sample_cost() const = 0;
  /// Whether most samples meet a number that is too small for a double. It may compile the model.
  [[nodiscard]] virtual bool underflows() const = 0;
  [[nodiscard]] virtual std::uint64_t samples_spent() const = 0;
  /// This may grow between two rounds, where a run was resumed with a larger budget.
  [[nodiscard]] virtual std::uint64_t samples_left() const = 0;

  /// The first of `count` addresses that no other sample of this run has. It is a multiple of the
  /// power of two at or above `count`.
  virtual std::uint64_t fresh_addresses(std::uint64_t count) = 0;

  /// Fills in the job's seed and parameters, and runs the round. When the run is interrupted, or
  /// out of time or budget, this throws something that is no std::exception: let it pass.
  virtual RoundResult evaluate(Round& round) = 0;

  /// Makes these the run's findings. If they meet the target, the run is over and this throws too.
  virtual void report(Findings findings) = 0;

  /// Tells the user which method the findings come from, and why.
  virtual void explain(const std::string& method, const std::string& reason) = 0;

  /// Throws as `evaluate` does if the run is over. For a sampler that waits or thinks for long.
  virtual void keep_alive() = 0;
};

/// Decides where to sample. Given the same results it must ask for the same rounds: that is how a
/// run gets the same bits on any pool, and how it is resumed.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Evaluates rounds and reports findings. It is called for each point of a sweep, and again if a
  /// device is found wrong, and must keep nothing from one call to the next.
  virtual void run(Session& session) = 0;

  /// Whether `run` comes to an end of its own. Such a sampler gets no default target.
  [[nodiscard]] virtual bool ends_by_itself() const { return true; }
};

}  // namespace dicemill
