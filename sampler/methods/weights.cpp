#include "sampler/methods/weights.hpp"

#include <algorithm>
#include <cmath>

namespace dicemill {

std::vector<double> importance_of(std::span<const double> values, std::size_t outputs) {
  const std::size_t samples = values.size() / outputs;
  // Dividing by the largest first keeps the sums from overflowing.
  std::vector<double> largest(outputs);
  std::vector<double> totals(outputs);
  const auto each_value = [&](const auto& visit) {
    for (std::size_t sample = 0; sample < samples; ++sample) {
      for (std::size_t output = 0; output < outputs; ++output) {
        const double size = std::fabs(values[sample * outputs + output]);
        if (size > 0) visit(sample, output, size);
      }
    }
  };
  each_value(
      [&](auto, auto output, double size) { largest[output] = std::max(largest[output], size); });
  each_value([&](auto, auto output, double size) { totals[output] += size / largest[output]; });

  std::vector<double> weights(samples);
  each_value([&](auto sample, auto output, double size) {
    // The root of the sum of squares, in a form that does not underflow.
    const double share = size / largest[output] / totals[output];
    const auto [less, more] = std::minmax({weights[sample], share});
    weights[sample] = less == 0 ? more : more * std::sqrt(1 + (less / more) * (less / more));
  });
  const double top = *std::max_element(weights.begin(), weights.end());
  if (top > 0) {
    for (double& weight : weights) weight /= top;
  }
  return weights;
}

double effective_count(std::span<const double> weights) {
  double sum = 0;
  double squares = 0;
  for (const double weight : weights) {
    sum += weight;
    squares += weight * weight;
  }
  return squares == 0 ? 0 : sum * sum / squares;
}

double temper(std::vector<double>& weights, double share) {
  std::vector<double> low(weights.size());
  std::transform(weights.begin(), weights.end(), low.begin(),
                 [](double w) { return w > 0 ? 1 : 0; });
  const double wanted = share * effective_count(low);
  if (effective_count(weights) >= wanted) return 1;

  // Halfway between two powers is their geometric mean, which takes only exact operations.
  std::vector<double> high = weights;
  double power = 0;
  double step = 1;
  while (step > std::max(power / 8, 0x1p-12)) {
    step /= 2;
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = std::sqrt(low[i]) * std::sqrt(high[i]);
    const bool is_even_enough = effective_count(weights) >= wanted;
    weights.swap(is_even_enough ? low : high);
    power += is_even_enough ? step : 0;
  }
  weights = std::move(low);
  return power;
}

}  // namespace dicemill
