#include "sampler/statistics/quantile_grid.hpp"

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

/// A centre is no further out than this many of a pilot's samples.
constexpr std::size_t fewest_beyond = 8;
/// A step is worth a new start if the tail shrinks by this factor.
constexpr double least_gain = 4;

}  // namespace

QuantileGrid::QuantileGrid(const Column& column, const std::vector<WeightedValue>& sorted,
                           const Spread& spread)
    : column_(column),
      side_(column.p < 0.5 ? -1 : 1),
      tail_(std::min(column.p, 1 - column.p)),
      is_discrete_(spread.is_discrete),
      unit_(spread.width) {
  aim(sorted);
}

double QuantileGrid::aim(std::vector<WeightedValue> sorted) {
  if (sorted.empty()) return 1;
  if (side_ > 0) std::ranges::reverse(sorted);
  std::size_t at = 0;
  double passed = sorted.front().weight;
  const auto go_in = [&](double share, std::size_t count) {
    while (at + 1 < sorted.size() && (passed <= share || at + 1 < count))
      passed += sorted[++at].weight;
  };
  go_in(tail_, std::min(fewest_beyond, sorted.size() / 4));
  centre_ = sorted[at].value;
  double beyond = 0, excess = 0;
  for (std::size_t i = 0; sorted[i].value != centre_; ++i) {
    beyond += sorted[i].weight;
    excess += sorted[i].weight * std::fabs(sorted[i].value - centre_);
  }
  go_in(std::min(3 * passed, 0.8), 0);
  // Near a bound the first is far the smaller, and in a heavy tail the second.
  const double outwards = beyond > 0 ? excess / beyond : 0,
               inwards = std::fabs(sorted[at].value - centre_);
  const double unit = std::max(std::min(outwards, 8 * inwards), inwards / 2);
  if (std::isnormal(unit)) {
    unit_ = unit;
  } else if (std::isnormal(outwards)) {
    unit_ = outwards;
  }
  return beyond;
}

TailCurve QuantileGrid::curve(std::span<const Estimate> bins, const Findings& findings) const {
  return {bins, findings.outputs[column_.target], tail_, static_cast<double>(findings.samples),
          is_discrete_};
}

OutputEstimate QuantileGrid::estimate_at(const Distance& distance) const {
  OutputEstimate estimate{{centre_ + side_ * unit_ * distance.value}};
  if (std::isfinite(distance.noise))
    estimate.error = unit_ * dm_hypot(distance.noise, distance.coarseness);
  estimate.is_carried_by_few = distance.is_doubtful;
  return estimate;
}

bool QuantileGrid::move_by_pilot(const std::vector<WeightedValue>& sorted, const TailCurve& curve) {
  QuantileGrid moved = *this;
  const double beyond = moved.aim(sorted);
  const bool goes_out = curve.beyond_centre() > tail_;
  const bool gains = goes_out ? beyond < std::max(curve.beyond_centre() / least_gain, 2 * tail_)
                              : side_ * moved.centre_ < side_ * centre_;
  if (gains && moved.centre_ != centre_) {
    *this = moved;
    return true;
  }
  if (!curve.is_past_outer_edge()) return false;
  // The rest of the tail is too rare for a pilot.
  const double reach = TailCurve::place_of(DM_GRID_BINS - 1);
  centre_ += side_ * unit_ * reach;
  unit_ *= reach;
  return true;
}

void QuantileGrid::move_to(const Distance& quantile, const std::vector<WeightedValue>& sorted,
                           const TailCurve& curve) {
  const auto [inner, outer] = curve.quantile_bin();
  double best = centre_ + side_ * unit_ * quantile.value, nearest = HUGE_VAL;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const double place = (sorted[i].value - centre_) * scale();
    const bool is_repeated = i > 0 && sorted[i - 1].value == sorted[i].value;
    if (place < inner || place > outer || !(is_discrete_ || is_repeated)) continue;
    if (std::fabs(place - quantile.value) >= nearest) continue;
    nearest = std::fabs(place - quantile.value);
    best = sorted[i].value;
  }
  centre_ = best;
  // The finest bins must stay below the error, and the grid must reach well past it.
  const double factor = std::clamp(1.0, quantile.noise + quantile.coarseness,
                                   4096 * (quantile.noise + quantile.coarseness));
  if (std::isnormal(unit_ * factor)) unit_ *= factor;
}

}  // namespace dicemill
