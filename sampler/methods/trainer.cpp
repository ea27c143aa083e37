#include "sampler/methods/trainer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t smallest_lesson = 128;

/// For the sake of memory.
std::uint64_t largest_lesson(const Shape& shape) {
  constexpr std::uint64_t doubles = 1 << 20;
  return std::bit_floor(std::max<std::uint64_t>(doubles / (shape.axes + shape.outputs + 4), 256));
}

}  // namespace

double Trainer::efficiency() const {
  return effective_count(lesson_.weights) /
         static_cast<double>(std::max<std::size_t>(lesson_.size(), 1));
}

void Trainer::take_steps(const Shape& shape, std::uint64_t budget, std::uint64_t first,
                         const std::function<bool(std::uint64_t)>& step) {
  std::uint64_t wanted = std::bit_floor(std::max(first, smallest_lesson));
  std::uint64_t last = 0;
  while (budget >= smallest_lesson) {
    const std::uint64_t samples = std::min({wanted, std::bit_floor(budget), largest_lesson(shape)});
    if (samples < last) return;  // a smaller lesson would add more noise than it takes away
    if (step(samples)) wanted = 2 * samples;
    budget -= samples;
    last = samples;
  }
}

void Trainer::take_lesson(Session& session, Round proposal, std::uint64_t samples) {
  lesson_ = {};  // two at once would double the memory
  proposal.strands = {{session.fresh_addresses(std::uint64_t{1} << 32U), samples}};
  proposal.wants_values = true;
  lesson_.values = session.evaluate(proposal).values;
  lesson_.weights = importance_of(lesson_.values, session.shape().outputs);
  lesson_.points = points_of(proposal, session.shape().axes, proposal.strands.front());
  compare_with_earlier_lessons(session.shape().outputs);
}

void Trainer::compare_with_earlier_lessons(std::size_t outputs) {
  const std::size_t samples = lesson_.values.size() / outputs;
  surely_found_.resize(outputs);
  has_strayed_ = false;
  std::vector<double> sizes(samples);
  for (std::size_t output = 0; output < outputs; ++output) {
    double mean = 0;
    for (std::size_t i = 0; i < samples; ++i) {
      sizes[i] = std::fabs(lesson_.values[i * outputs + output]);
      mean += sizes[i] / static_cast<double>(samples);
    }
    double margin = 0;
    if (mean > 0) {
      for (double& size : sizes) size /= mean;  // so that no square underflows
      margin = 2 * mean / std::sqrt(effective_count(sizes));
    }
    has_strayed_ = has_strayed_ || mean + margin < surely_found_[output] / 4;
    surely_found_[output] = std::max(surely_found_[output], mean - margin);
  }
}

}  // namespace dicemill
