#include "sampler/search/weights.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "kernels/portable/digits.h"
#include "kernels/sieve.hpp"
#include "kernels/wide.hpp"

namespace dicemill {

namespace {

/// The sum of `term(i)`, in a fixed order that vectorises.
template <typename Term>
double sum_of(std::size_t count, const Term& term) {
  std::array<double, 16> parts{};
  run_wide([&] {
    std::size_t first = 0;
    for (; first + parts.size() <= count; first += parts.size()) {
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i] += term(first + i);
    }
    for (; first < count; ++first) parts[0] += term(first);
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

/// NaN counts as 0.
double size_of(double value) { return std::fabs(value) > 0 ? std::fabs(value) : 0; }

/// Calls `work(stride)`, with a constant where that lets its loops vectorise.
template <typename Work>
auto with_stride(std::size_t outputs, const Work& work) {
  return outputs == 1 ? work(std::integral_constant<std::size_t, 1>()) : work(outputs);
}

}  // namespace

Extent extent_of(std::span<const double> values, std::size_t outputs, std::size_t output) {
  const std::size_t samples = values.size() / outputs;
  return with_stride(outputs, [&](auto stride) {
    const double* own = values.data() + output;
    // Sizes order as their bits do, and whole numbers' largest vectorises.
    dm_i64 top = 0;
    run_wide([&] {
      for (std::size_t i = 0; i < samples; ++i)
        top = std::max(top, dm_magnitude(size_of(own[i * stride])));
    });
    const double share = 1 / static_cast<double>(samples);
    const double largest = dm_from_bits(top);
    const double mean =
        sum_of(samples, [&](std::size_t i) { return size_of(own[i * stride]) * share; });
    return Extent{largest, std::max(mean, largest > 0 ? 0x1p-1074 : 0)};
  });
}

std::vector<double> importance_of(std::span<const double> values, std::size_t outputs) {
  const std::size_t samples = values.size() / outputs;
  std::vector<Extent> sizes;
  double top = 0;
  for (std::size_t output = 0; output < outputs; ++output) {
    const Extent& own = sizes.emplace_back(extent_of(values, outputs, output));
    if (own.largest > 0) top = std::max(top, own.largest / own.mean);
  }
  std::vector<double> weights(samples);
  bool is_first = true;
  for (std::size_t output = 0; output < outputs; ++output) {
    const Extent own = sizes[output];
    if (own.largest == 0) continue;
    const double scale = own.largest / own.mean / top;
    with_stride(outputs, [&](auto stride) {
      const auto share = [&](std::size_t i) {
        return size_of(values[i * stride + output]) / own.largest * scale;
      };
      run_wide([&] {
        if (is_first) {
          for (std::size_t i = 0; i < samples; ++i) weights[i] = share(i);
          return;
        }
        // The root of the sum of squares, in a form that does not underflow.
        for (std::size_t i = 0; i < samples; ++i) {
          const double more = std::max(weights[i], share(i));
          const double ratio = std::min(weights[i], share(i)) / (more > 0 ? more : 1);
          weights[i] = more * std::sqrt(1 + ratio * ratio);
        }
      });
    });
    is_first = false;
  }
  return weights;
}

std::vector<Pick> pick_by_weight(std::span<const double> weights, std::size_t most) {
  // Those that are sure to be picked leave the rest of the places to the others.
  double step =
      sum_of(weights.size(), [&](std::size_t i) { return weights[i]; }) / static_cast<double>(most);
  for (int pass = 0; pass < 2; ++pass) {
    const double sure =
        sum_of(weights.size(), [&](std::size_t i) { return weights[i] < step ? 0.0 : 1.0; });
    if (sure == 0 || sure >= static_cast<double>(most)) break;
    const double rest =
        sum_of(weights.size(), [&](std::size_t i) { return weights[i] < step ? weights[i] : 0; });
    if (rest == 0) break;
    step = rest / (static_cast<double>(most) - sure);
  }
  std::vector<Pick> picks;
  for (std::size_t sample = 0; sample < weights.size(); ++sample) {
    // By lot: taking every so-manyth would resonate with the order of Sobol points.
    if (weights[sample] > step * lot_of(sample)) {
      picks.push_back({sample, std::max(step / weights[sample], 1.0)});
    }
  }
  return picks;
}

std::vector<std::size_t> best_of(const std::vector<double>& scores, std::size_t most) {
  std::vector<std::size_t> best;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] > 0) best.push_back(i);
  }
  const auto end = best.begin() + static_cast<std::ptrdiff_t>(std::min(most, best.size()));
  std::partial_sort(best.begin(), end, best.end(), [&](std::size_t left, std::size_t right) {
    return std::pair(scores[right], left) < std::pair(scores[left], right);
  });
  best.erase(end, best.end());
  return best;
}

std::size_t leading_output(std::span<const double> values, std::span<const double> units) {
  const auto share = [&](std::size_t i) {
    return units[i] > 0 ? std::fabs(values[i]) / units[i] : 0;
  };
  std::size_t leader = 0;
  for (std::size_t i = 1; i < values.size(); ++i) leader = share(i) > share(leader) ? i : leader;
  return leader;
}

double effective_count(std::span<const double> weights) {
  const double sum = sum_of(weights.size(), [&](std::size_t i) { return weights[i]; });
  // Subnormal squares would be slow.
  const double squares = sum_of(weights.size(), [&](std::size_t i) {
    const double weight = weights[i] > sum * 1e-30 ? weights[i] : 0;
    return weight * weight;
  });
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
