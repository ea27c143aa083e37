#include "sampler/methods/trainer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t smallest_batch = 128;
constexpr int most_far_steps = 6;

/// For the sake of memory.
std::uint64_t largest_batch(const Shape& shape) {
  constexpr std::uint64_t doubles = 1 << 20;
  return std::bit_floor(std::max<std::uint64_t>(doubles / (shape.axes + shape.outputs + 4), 256));
}

}  // namespace

std::vector<double> TrainingBatch::sizes() const {
  std::vector<double> means(weights.empty() ? 0 : values.size() / size());
  for (std::size_t i = 0; i < means.size(); ++i) means[i] = extent_of(values, means.size(), i).mean;
  return means;
}

std::size_t TrainingBatch::leading_output(std::size_t sample, std::span<const double> sizes) const {
  return dicemill::leading_output(std::span(values).subspan(sample * sizes.size(), sizes.size()),
                                  sizes);
}

double Trainer::efficiency() const {
  return effective_count(batch_.weights) /
         static_cast<double>(std::max<std::size_t>(batch_.size(), 1));
}

void Trainer::take_steps(const Shape& shape, std::uint64_t budget, std::uint64_t first,
                         const std::function<bool(std::uint64_t)>& step) {
  std::uint64_t wanted = std::bit_floor(std::max(first, smallest_batch));
  std::uint64_t last = 0;
  int far_steps = 0;
  while (budget >= smallest_batch) {
    const std::uint64_t samples = std::min({wanted, std::bit_floor(budget), largest_batch(shape)});
    if (samples < last) return;  // a smaller training batch would add more noise than it takes away
    const bool is_near = step(samples);
    // A fit that is still far off after this many steps lacks samples rather than steps.
    if (is_near || ++far_steps % most_far_steps == 0) wanted = 2 * samples;
    budget -= samples;
    last = samples;
  }
}

void Trainer::sample_batch(Session& session, Round proposal, std::uint64_t samples,
                           const Space* space) {
  batch_ = {};  // two at once would double the memory
  proposal.strands = {{session.fresh_addresses(limits::addresses_per_scramble), samples}};
  proposal.wants_values = true;
  batch_.values = session.evaluate(proposal).values;
  const std::size_t outputs = session.shape().outputs;
  for (std::size_t output = 0; output < outputs; ++output) {
    const bool diverges = search_.diverges(output);
    for (std::size_t i = output; i < batch_.values.size(); i += outputs) {
      double& value = batch_.values[i];
      batch_.has_failures |= !diverges && std::isnan(value);
      if (diverges || std::isnan(value)) value = 0;
    }
  }
  batch_.weights = importance_of(batch_.values, outputs);
  batch_.mixture = proposal.mixture;
  batch_.space = space;
  batch_.points = points_of(proposal, session.shape().axes, proposal.strands.front());
  compare_with_earlier_batches(outputs);
}

Coverage Trainer::coverage(std::size_t outputs) const {
  Coverage coverage{[this](const PointBlocks& values) { return log_densities(values); }};
  for (const double size : batch_.sizes()) coverage.log_sizes.push_back(dm_log(size));
  coverage.log_sizes.resize(outputs, log_of_zero);
  coverage.space = &search_.normal_space();
  return coverage;
}

ReferencePoints Trainer::reference_points(const Shape& shape) const {
  // The roots, since a part that is too small for the fit may still be large for the error.
  std::vector<double> roots = batch_.weights;
  for (double& root : roots) root = std::sqrt(root);
  const auto picks =
      pick_by_weight(roots, std::min<std::size_t>(2048, (1 << 18) / (shape.axes + shape.outputs)));
  PointBlocks points{shape.axes};
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const std::size_t sample = picks[i].sample;
    append_point(points, i, point_of(batch_.points, sample), batch_.points.weights[sample]);
  }
  std::vector<double> densities;
  if (const Space* space = batch_.space) {
    densities = space->log_densities(batch_.mixture, space->linked(points));
  } else {
    for (const double weight : points.weights) densities.push_back(-dm_log(weight));
    points = search_.normal_space().from_cube(std::move(points));
  }
  std::vector<double> values;
  for (const Pick& pick : picks) {
    const auto own = std::span(batch_.values).subspan(pick.sample * shape.outputs, shape.outputs);
    values.insert(values.end(), own.begin(), own.end());
  }
  const std::vector<double> heights = heights_of(values, densities, shape.outputs);

  ReferencePoints reference_points(shape);
  reference_points.add_group({});
  const double log_size = dm_log(static_cast<double>(batch_.size()));
  for (std::size_t i = 0; i < picks.size(); ++i) {
    reference_points.add(point_of(points, i),
                         std::span(heights).subspan(i * shape.outputs, shape.outputs),
                         densities[i] + log_size, picks[i].copies);
  }
  return reference_points;
}

void Trainer::compare_with_earlier_batches(std::size_t outputs) {
  const std::size_t samples = batch_.values.size() / outputs;
  surely_found_.resize(outputs);
  has_strayed_ = false;
  std::vector<double> sizes(samples);
  for (std::size_t output = 0; output < outputs; ++output) {
    double mean = 0;
    for (std::size_t i = 0; i < samples; ++i) {
      sizes[i] = std::fabs(batch_.values[i * outputs + output]);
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
