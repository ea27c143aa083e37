#include "sampler/methods/singularity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

constexpr double fewest_effective_samples = 200;
/// Parts of the integral, from the highest values down; each is a quarter of the next.
constexpr std::array tail_shares = {0.0125, 0.05, 0.2};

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

  std::vector<double> heights;
  double passed = 0;
  for (const Sample& sample : samples) {
    passed += sample.weight / mean / static_cast<double>(lesson.size());
    while (heights.size() < tail_shares.size() && passed >= tail_shares[heights.size()]) {
      heights.push_back(sample.height);
    }
  }
  // The variance is infinite if a quarter of the tail is always found at over four times the
  // height. A bounded peak does that only once, or in many dimensions, where it has room to.
  const double room = std::max(1.0, 0.45 * std::sqrt(static_cast<double>(lesson.points.axes)));
  const double steep = room * dm_log(4);
  return heights.size() == tail_shares.size() && heights[0] - heights[1] > steep &&
         heights[1] - heights[2] > steep;
}

}  // namespace dicemill
