#include "sampler/methods/trainer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sampler/limits.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t smallest_lesson = 128;
constexpr int most_far_steps = 6;

/// For the sake of memory.
std::uint64_t largest_lesson(const Shape& shape) {
  constexpr std::uint64_t doubles = 1 << 20;
  return std::bit_floor(std::max<std::uint64_t>(doubles / (shape.axes + shape.outputs + 4), 256));
}

}  // namespace

std::vector<double> Lesson::sizes() const {
  std::vector<double> means(weights.empty() ? 0 : values.size() / size());
  for (std::size_t i = 0; i < means.size(); ++i) means[i] = extent_of(values, means.size(), i).mean;
  return means;
}

std::size_t Lesson::leading_output(std::size_t sample, std::span<const double> sizes) const {
  return dicemill::leading_output(std::span(values).subspan(sample * sizes.size(), sizes.size()),
                                  sizes);
}

double Trainer::efficiency() const {
  return effective_count(lesson_.weights) /
         static_cast<double>(std::max<std::size_t>(lesson_.size(), 1));
}

void Trainer::take_steps(const Shape& shape, std::uint64_t budget, std::uint64_t first,
                         const std::function<bool(std::uint64_t)>& step) {
  std::uint64_t wanted = std::bit_floor(std::max(first, smallest_lesson));
  std::uint64_t last = 0;
  int far_steps = 0;
  while (budget >= smallest_lesson) {
    const std::uint64_t samples = std::min({wanted, std::bit_floor(budget), largest_lesson(shape)});
    if (samples < last) return;  // a smaller lesson would add more noise than it takes away
    const bool is_near = step(samples);
    // A fit that is still far off after this many steps lacks samples rather than steps.
    if (is_near || ++far_steps % most_far_steps == 0) wanted = 2 * samples;
    budget -= samples;
    last = samples;
  }
}

void Trainer::take_lesson(Session& session, Round proposal, std::uint64_t samples,
                          const Space* space) {
  lesson_ = {};  // two at once would double the memory
  proposal.strands = {{session.fresh_addresses(limits::addresses_per_scramble), samples}};
  proposal.wants_values = true;
  lesson_.values = session.evaluate(proposal).values;
  const std::size_t outputs = session.shape().outputs;
  for (std::size_t output = 0; output < outputs; ++output) {
    const bool diverges = search_.diverges(output);
    for (std::size_t i = output; i < lesson_.values.size(); i += outputs) {
      double& value = lesson_.values[i];
      lesson_.has_failures |= !diverges && std::isnan(value);
      if (diverges || std::isnan(value)) value = 0;
    }
  }
  lesson_.weights = importance_of(lesson_.values, outputs);
  lesson_.mixture = proposal.mixture;
  lesson_.space = space;
  lesson_.points = points_of(proposal, session.shape().axes, proposal.strands.front());
  compare_with_earlier_lessons(outputs);
}

Coverage Trainer::coverage(std::size_t outputs) const {
  Coverage coverage{[this](const PointBlocks& values) { return log_densities(values); }};
  for (const double size : lesson_.sizes()) coverage.log_sizes.push_back(dm_log(size));
  coverage.log_sizes.resize(outputs, log_of_zero);
  coverage.space = &search_.normal_space();
  return coverage;
}

Witnesses Trainer::witnesses(const Shape& shape) const {
  // The roots, since a part that is too small for the fit may still be large for the error.
  std::vector<double> roots = lesson_.weights;
  for (double& root : roots) root = std::sqrt(root);
  const auto picks =
      pick_by_weight(roots, std::min<std::size_t>(2048, (1 << 18) / (shape.axes + shape.outputs)));
  PointBlocks points{shape.axes};
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const std::size_t sample = picks[i].sample;
    append_point(points, i, point_of(lesson_.points, sample), lesson_.points.weights[sample]);
  }
  std::vector<double> densities;
  if (const Space* space = lesson_.space) {
    densities = space->log_densities(lesson_.mixture, space->linked(points));
  } else {
    for (const double weight : points.weights) densities.push_back(-dm_log(weight));
    points = search_.normal_space().from_cube(std::move(points));
  }
  std::vector<double> values;
  for (const Pick& pick : picks) {
    const auto own = std::span(lesson_.values).subspan(pick.sample * shape.outputs, shape.outputs);
    values.insert(values.end(), own.begin(), own.end());
  }
  const std::vector<double> heights = heights_of(values, densities, shape.outputs);

  Witnesses witnesses(shape);
  witnesses.add_group({});
  const double log_size = dm_log(static_cast<double>(lesson_.size()));
  for (std::size_t i = 0; i < picks.size(); ++i) {
    witnesses.add(point_of(points, i), std::span(heights).subspan(i * shape.outputs, shape.outputs),
                  densities[i] + log_size, picks[i].copies);
  }
  return witnesses;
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
