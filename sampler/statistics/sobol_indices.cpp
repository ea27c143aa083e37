#include "sampler/statistics/sobol_indices.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/limits.hpp"
#include "kernels/pick_freeze.hpp"
#include "sampler/estimates/replicates.hpp"

namespace dicemill {
namespace {

/// Fewer than a mean has, since long replicates are more even, and these are dear.
constexpr std::size_t index_replicates = 16;
/// With fewer groups, the replicates' spread is far from normal.
constexpr std::uint64_t fewest_groups = 256;
/// A smaller index is held to the error that one of this size may have.
constexpr double least_index_size = 0.1;

}  // namespace

SobolIndices::SobolIndices(Session& session, std::vector<double> units, const Pilot& pilot)
    : session_(session),
      round_{.sequence = Sequence::sobol, .sensitivity_units = std::move(units)},
      replicates_(index_replicates) {
  for (std::size_t output = 0; output < round_.sensitivity_units.size(); ++output) {
    if (round_.sensitivity_units[output] == 0) continue;
    const Surrogate surrogate =
        pilot.surrogate(session.model(), output, round_.sensitivity_units[output]);
    append_surrogate(round_.surrogates, surrogate);
    const std::size_t first = known_.size();
    known_.resize(first + sums_for_indices(session.shape().axes));
    for (const auto& [coefficient, factors] : surrogate) {
      const double variance = coefficient * coefficient;
      known_[first] += variance;
      if (factors.size() == 1) known_[first + 1 + 2 * factors.front().axis] += variance;
      for (const Factor& factor : factors) known_[first + 2 + 2 * factor.axis] += variance;
    }
  }
  for (Replicate& replicate : replicates_) {
    replicate.first_address = session.fresh_addresses(2 * limits::addresses_per_scramble);
    replicate.sums.resize(sensitivity_slots(round_, session.shape().axes));
  }
}

bool SobolIndices::extend(const std::vector<double>& constants) {
  const Shape& shape = session_.shape();
  const std::uint64_t size = calls_in_group(shape.axes);
  const std::size_t wanted = replicates_.size() / (calls_ < fewest_groups * size ? 1 : 4);
  std::uint64_t left = session_.samples_left();
  round_.strands.clear();
  for (std::size_t i = next_; i < std::min(next_ + wanted, replicates_.size()); ++i) {
    const std::uint64_t groups = std::max<std::uint64_t>(replicates_[i].groups, 1);
    if (groups * size > left || 2 * groups > limits::addresses_per_scramble) break;
    round_.strands.push_back({replicates_[i].first_address + replicates_[i].groups, groups * size});
    left -= groups * size;
  }
  if (round_.strands.empty()) return false;

  round_.constants = constants;
  const RoundResult result = session_.evaluate(round_);
  for (std::size_t i = 0; i < round_.strands.size(); ++i) {
    Replicate& own = replicates_[std::exchange(next_, (next_ + 1) % replicates_.size())];
    const std::uint64_t calls = round_.strands[i].samples;
    const std::size_t first_bin = shape.slots - shape.outputs - own.sums.size();
    for (const auto [bin, mean] : result.strands[i].bins)
      own.sums.at(bin - first_bin) += mean * static_cast<double>(calls);
    const std::uint64_t groups = calls / size;
    for (std::size_t at = 0; at < known_.size(); ++at)
      own.sums[at] += known_[at] * static_cast<double>(groups);
    own.groups += groups;
    calls_ += calls;
  }
  return true;
}

Indices SobolIndices::of(std::size_t output) const {
  const std::size_t axes = session_.shape().axes, count = sums_for_indices(axes);
  const auto units = std::span(round_.sensitivity_units).first(output);
  const std::size_t first = (output - std::ranges::count(units, 0.0)) * count;
  std::vector<double> totals(count);
  for (const Replicate& own : replicates_) {
    for (std::size_t i = 0; i < count; ++i) totals[i] += own.sums[first + i];
  }
  if (totals[0] <= 0) return {};

  // An index is a ratio, whose error is that of its top less the index times its bottom.
  Replicates residuals({.outputs = count, .slots = count}, replicates_.size());
  for (std::size_t r = 0; r < replicates_.size() && replicates_[r].groups > 0; ++r) {
    const double* sums = &replicates_[r].sums[first];
    StrandResult own{.sums = {sums[0]}, .largest = std::vector<double>(count)};
    for (std::size_t i = 1; i < count; ++i)
      own.sums.emplace_back(sums[i] - totals[i] / totals[0] * sums[0]);
    residuals.add(r, replicates_[r].groups, own);
  }
  const Findings found = residuals.findings();
  Indices indices{{{found.outputs[0].mean, found.outputs[0].error}}};
  const double variance = indices.variance.mean;
  const bool is_doubtful =
      found.samples < fewest_groups || !(indices.variance.error < 0.2 * variance);
  for (std::size_t i = 1; i < count; ++i) {
    OutputEstimate index{{totals[i] / totals[0]}, false, is_doubtful};
    index.size = std::max(std::fabs(index.mean), least_index_size);
    // However well the groups agree, the next one may meet something that none of them has.
    const double least_error = 0.25 / static_cast<double>(found.samples);
    if (indices.variance.error)
      index.error = std::max(found.outputs[i].error.value_or(0) / variance, least_error);
    (i % 2 == 1 ? indices.first_order : indices.total).push_back(index);
  }
  return indices;
}

}  // namespace dicemill
