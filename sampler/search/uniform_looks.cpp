#include "sampler/search/uniform_looks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/limits.hpp"
#include "kernels/round.hpp"
#include "sampler/search/scouts.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_leads = 8;
constexpr std::size_t most_starts = 96;
/// Where the samples are worth more than this share, peaks show by their mass.
constexpr double least_efficiency = 2e-4;

/// For how many samples each one stands that came through the round's sieve.
std::vector<double> copies_of(const Round& round, const RoundResult& result, std::size_t outputs) {
  std::vector<double> copies(result.values.size() / outputs, 1);
  for (std::size_t i = 0; i < copies.size() && has_sieve(round); ++i) {
    copies[i] = HUGE_VAL;
    for (std::size_t output = 0; output < outputs; ++output) {
      const double size = std::fabs(result.values[i * outputs + output]);
      if (size > 0)
        copies[i] = std::min(copies[i], std::max(round.sieve.thresholds[output] / size, 1.0));
    }
  }
  return copies;
}

}  // namespace

UniformLooks::UniformLooks(Session& session, const Space& normal, ReferencePoints& reference_points)
    : session_(session),
      normal_(normal),
      reference_points_(reference_points),
      outputs_(session.shape().outputs),
      sizes_(outputs_),
      highest_(outputs_) {}

Round UniformLooks::round_of(std::uint64_t samples) const {
  return {.sequence = Sequence::sobol,
          .strands = {{session_.fresh_addresses(limits::addresses_per_scramble), samples}},
          .wants_values = true};
}

void UniformLooks::look(std::uint64_t samples) {
  const std::size_t most = std::min<std::size_t>(1024, (1 << 18) / (normal_.axes() + outputs_));
  Round round = round_of(samples);
  if (samples_ > 0) {
    // Outputs that are large in the same places let the same samples through.
    const double parts = static_cast<double>(most) / std::sqrt(static_cast<double>(outputs_));
    for (const double size : sizes_)
      round.sieve.thresholds.push_back(size * (static_cast<double>(samples) / parts));
  }
  take(round, session_.evaluate(round), has_sieve(round) ? 2 * most : most / 8);
}

void UniformLooks::take(const Round& round, const RoundResult& result, std::size_t most_witnesses) {
  const std::vector<double> copies = copies_of(round, result, outputs_);
  const auto samples = static_cast<double>(round.samples());
  samples_ += round.samples();
  if (copies.empty()) return;
  SobolPoints points(round.seed, round.strands.front().first_address, normal_.axes());
  const auto place_of = [&](std::size_t i) {
    return points.at(has_sieve(round) ? result.kept[i] : i);
  };
  const auto values_of = [&](std::size_t i) {
    return std::span(result.values).subspan(i * outputs_, outputs_);
  };

  const double share = samples / static_cast<double>(samples_);
  for (std::size_t output = 0; output < outputs_; ++output) {
    double mean = 0;
    std::size_t best = 0;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      mean += std::fabs(values_of(i)[output]) * (copies[i] / samples);
      if (std::fabs(values_of(i)[output]) > std::fabs(values_of(best)[output])) best = i;
    }
    const double largest = std::fabs(values_of(best)[output]);
    sizes_[output] =
        std::max(sizes_[output] + (mean - sizes_[output]) * share, largest > 0 ? 0x1p-1074 : 0);
    if (largest > highest_[output].size) highest_[output] = {largest, place_of(best)};
  }

  std::vector<double> weights = importance_of(result.values, outputs_);
  const std::vector<std::size_t> best = best_of(weights, most_starts);
  if (best.empty()) return;
  top_ = place_of(best.front());
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    squares += weights[i] > 1e-30 ? weights[i] * weights[i] * copies[i] : 0;
    sum += weights[i] *= copies[i];
  }
  efficiency_ = sum * sum / squares / samples;
  heaviest_.clear();
  for (std::size_t i = 0; i < best.size() && efficiency_ < least_efficiency; ++i) {
    heaviest_.push_back(lead_at(place_of(best[i]), leading_output(values_of(best[i]), sizes_)));
  }

  const std::vector<Pick> picks = pick_by_weight(weights, most_witnesses);
  PointBlocks kept{normal_.axes()};
  std::vector<double> values;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    append_point(kept, i, place_of(picks[i].sample), 1);
    values.insert(values.end(), values_of(picks[i].sample).begin(),
                  values_of(picks[i].sample).end());
  }
  kept = normal_.from_cube(std::move(kept));
  const std::vector<double> heights =
      heights_of(values, std::vector<double>(picks.size()), outputs_);
  reference_points_.add_group(spacing_of(Probe::whole(normal_), samples));
  for (std::size_t i = 0; i < picks.size(); ++i) {
    reference_points_.add(point_of(kept, i), std::span(heights).subspan(i * outputs_, outputs_),
                          dm_log(samples), copies[picks[i].sample] * picks[i].copies);
  }
}

std::vector<Lead> UniformLooks::find_slopes(std::uint64_t samples) {
  if (top_.empty() || samples == 0) return {};
  Round round = round_of(samples);
  round.excuses_failures = true;
  round.sieve.thresholds.assign(outputs_, steep_loss);
  for (const double place : top_) {
    round.boxes.insert(round.boxes.end(), {0, 1});
    round.sieve.twin_boxes.insert(round.sieve.twin_boxes.end(), {twin_step * place, 1 - twin_step});
  }
  const RoundResult result = session_.evaluate(round);
  std::vector<double> losses = result.values;
  for (double& loss : losses) loss = loss > steep_loss / 32 ? loss : 0;

  // The steepest are mostly on one peak, and must leave room for those on others.
  SobolPoints points(round.seed, round.strands.front().first_address, normal_.axes());
  std::vector<std::vector<double>> taken;
  std::vector<Lead> leads;
  for (const std::size_t at : best_of(losses, 32 * most_leads)) {
    const std::vector<double> place = points.at(result.kept[at / outputs_]);
    const auto is_close = [&](const std::vector<double>& other) {
      const double square =
          std::inner_product(place.begin(), place.end(), other.begin(), 0.0, std::plus(),
                             [](double a, double b) { return (a - b) * (a - b); });
      return square < 0.002 * static_cast<double>(place.size() * place.size());
    };
    if (std::any_of(taken.begin(), taken.end(), is_close)) continue;
    taken.push_back(place);
    leads.push_back(lead_at(place, at % outputs_));
    if (leads.size() == most_leads) break;
  }
  return leads;
}

std::vector<double> UniformLooks::top() const {
  if (top_.empty()) return {};
  return point_of(normal_.from_cube(one_point(top_)), 0);
}

std::vector<Lead> UniformLooks::highest() const {
  std::vector<double> peakedness(outputs_);
  for (std::size_t i = 0; i < outputs_; ++i)
    peakedness[i] = sizes_[i] > 0 ? highest_[i].size / sizes_[i] : 0;
  std::vector<Lead> leads;
  for (const std::size_t output : best_of(peakedness, most_leads))
    leads.push_back(lead_at(highest_[output].place, output));
  return leads;
}

Lead UniformLooks::lead_at(const std::vector<double>& place, std::size_t output) const {
  Probe probe = Probe::whole(normal_);
  double square = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    probe.centre[axis] = dm_normal_quantile(place[axis]);
    square += probe.centre[axis] * probe.centre[axis];
  }
  // In the tails the samples lie further apart.
  const double thinning = dm_exp(-std::max(square - static_cast<double>(place.size()), 0.0) / 2);
  return {spacing_of(probe, static_cast<double>(samples_) * thinning), output};
}

}  // namespace dicemill
