#include "sampler/methods/singularity.hpp"

#include <algorithm>
#include <cmath>

#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

constexpr double fewest_effective_samples = 200;
/// The part of the integral, from the highest values down, that is taken for their tail.
constexpr double tail_share = 0.05;

struct Sample {
  /// The logarithm of the model's size, and that size as the proposal weights it.
  double height = 0;
  double weight = 0;
};

}  // namespace

bool looks_singular(const Lesson& lesson, std::size_t output) {
  if (effective_count(lesson.weights) < fewest_effective_samples) return false;
  const std::size_t outputs = lesson.values.size() / lesson.size();
  std::vector<Sample> samples;
  double mean = 0;
  for (std::size_t i = 0; i < lesson.size(); ++i) {
    const double weight = std::fabs(lesson.values[i * outputs + output]);
    if (weight > 0) samples.push_back({dm_log(weight / lesson.points.weights[i]), weight});
    mean += weight / static_cast<double>(lesson.size());
  }
  std::stable_sort(samples.begin(), samples.end(), [](const Sample& left, const Sample& right) {
    return left.height > right.height;
  });

  // Hill's estimate: if the integral above a height t falls as t^-a, the mean of log(height / t) is
  // 1 / a, and the variance is infinite when that reaches 1.
  double tail = 0;
  double heights = 0;
  double weights = 0;
  for (const Sample& sample : samples) {
    const double share = sample.weight / mean / static_cast<double>(lesson.size());
    if (tail >= tail_share) return heights / tail - sample.height > 1 && weights / tail > 2;
    tail += share;
    heights += share * sample.height;
    weights += share * sample.weight / mean;
  }
  return false;
}

}  // namespace dicemill
