#pragma once

#include <vector>

#include "dicemill/sampler.hpp"
#include "kernels/host_model.hpp"
#include "kernels/surrogate.hpp"

namespace dicemill {

struct WeightedValue {
  double value = 0;
  double weight = 0;
  std::size_t sample = 0;
};

constexpr std::size_t samples_for_a_surrogate(std::size_t axes) { return 256 + 48 * axes; }

/// Samples whose outputs are known singly, from which the columns get their centres and scales.
class Pilot {
 public:
  /// Evaluates the round's strands.
  void add(Session& session, Round round);

  [[nodiscard]] std::size_t size() const { return weights_.size(); }
  /// An output's values, rising, with weights that should add up to 1.
  [[nodiscard]] std::vector<WeightedValue> sorted(std::size_t output) const;
  /// A polynomial for an output, in this unit, from the first round, whose points must be plain.
  [[nodiscard]] Surrogate surrogate(const Model& model, std::size_t output, double unit) const;

 private:
  Round first_round_;
  std::vector<double> values_, weights_;
};

/// Where an output's values lie, roughly.
struct Spread {
  explicit Spread(const std::vector<WeightedValue>& sorted);

  double mean = 0;
  /// Like a standard deviation, but robust, and never 0.
  double width = 1;
  /// The same for the side of its median on which it spreads less.
  double lesser_width = 1;
  bool has_both_signs = false;
  /// Several of its values came up more than once.
  bool is_discrete = false;
};

/// The logarithm of the mean of these values' exponentials, or 0 if there is none.
double log_mean_exp(const std::vector<WeightedValue>& sorted);

}  // namespace dicemill
