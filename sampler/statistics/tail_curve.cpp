#include "sampler/statistics/tail_curve.hpp"

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

constexpr int outermost_bin = DM_GRID_BINS - 1;
/// A centre serves while its tail is within this factor of the quantile's.
constexpr double centre_tolerance = 4;
constexpr double sure_errors = 3;
/// A tail that has nothing beyond its first value in this many samples is taken to end there.
constexpr double samples_for_a_top = 100;
/// If the curve moves by these many of its errors, the quantile moves by no more of its own.
constexpr double near_errors = 2, far_errors = 5;

}  // namespace

GridValues excesses_over_edges(const GridValues& shares, double over_centre) {
  const auto area_of = [&](int bin) {
    return (TailCurve::place_of(bin + 1) - TailCurve::place_of(bin)) *
           (shares[bin] + shares[bin + 1]) / 2;
  };
  GridValues excesses{};
  excesses[DM_GRID_MIDDLE] = over_centre;
  for (int bin = DM_GRID_MIDDLE; bin < outermost_bin; ++bin)
    excesses[bin + 1] = excesses[bin] - area_of(bin);
  for (int bin = DM_GRID_MIDDLE - 1; bin > 0; --bin)
    excesses[bin] = excesses[bin + 1] + area_of(bin);
  return excesses;
}

TailCurve::TailCurve(std::span<const Estimate> bins, const OutputEstimate& beyond, double tail,
                     double samples, bool is_discrete)
    : tail_(tail), is_discrete_(is_discrete), is_doubtful_(beyond.is_carried_by_few) {
  // The column's variance for each unit of probability, which is about one sample's weight.
  const double error = beyond.error.value_or(0);
  const double weight = beyond.mean > 0 ? error * (error / beyond.mean) : 1 / samples;
  const bool is_aimed = beyond.mean > 0 && beyond.mean <= centre_tolerance * tail;
  sample_weight_ = is_aimed ? std::min(weight, 1 / samples) : 1 / samples;
  const bool has_steps = is_discrete || bins[DM_GRID_MIDDLE].mean > bins[DM_GRID_MIDDLE + 1].mean;
  for (int bin = 1; bin <= outermost_bin; ++bin) {
    shares_[bin] = bins[bin].mean;
    // Further in, the column's region is only a part of the tail, and tells nothing of the rest.
    const double least = std::sqrt(weight) * std::sqrt(std::min(shares_[bin], beyond.mean));
    errors_[bin] = std::max(bins[bin].error.value_or(0), least);
    // Sobol replicates of a step can all agree, and all be off by a sample or so. That must not
    // decide between two values.
    const double chance = shares_[bin] / std::sqrt(samples);
    if (has_steps)
      errors_[bin] = std::max(errors_[bin], std::min(2 / samples + chance / 5, 20 * chance));
    if (shares_[bin] == 0) errors_[bin] = sample_weight_;
  }
  bin_ = bin_of_crossing(0, DM_GRID_MIDDLE);
}

double TailCurve::place_of(int bin) {
  const int step = bin > DM_GRID_MIDDLE ? bin - DM_GRID_MIDDLE - 1 : DM_GRID_MIDDLE - bin;
  const double edge =
      std::ldexp(1 + step % DM_GRID_STEPS / double{DM_GRID_STEPS}, step / DM_GRID_STEPS);
  return (bin > DM_GRID_MIDDLE ? edge - 1 : 1 - edge) / DM_GRID_FINENESS;
}

int TailCurve::bin_of_crossing(double errors, int start) const {
  const auto is_above = [&](int bin) { return shares_[bin] + errors * errors_[bin] > tail_; };
  int bin = start;
  while (bin < outermost_bin && is_above(bin + 1)) ++bin;
  while (bin > 0 && !is_above(bin)) --bin;
  return bin;
}

std::optional<double> TailCurve::crossing(double errors) const {
  const int bin = bin_of_crossing(errors, bin_);
  if (bin == 0 || bin == outermost_bin) return std::nullopt;
  const double inner = shares_[bin] + errors * errors_[bin];
  const double outer = shares_[bin + 1] + errors * errors_[bin + 1];
  return place_of(bin) + (place_of(bin + 1) - place_of(bin)) * ((inner - tail_) / (inner - outer));
}

double TailCurve::coarseness_of(int bin) const {
  const auto width_of = [](int at) { return place_of(at + 1) - place_of(at); };
  if (bin == DM_GRID_MIDDLE || mass_of(bin) <= 0) return 0;
  double roughness = is_discrete_ ? 1 : 0;
  for (const int step : {-1, 1}) {
    const int next = bin + step == DM_GRID_MIDDLE ? bin + 2 * step : bin + step;
    if (next == 0 || next == outermost_bin) continue;
    const double ratio = mass_of(next) / width_of(next) / (mass_of(bin) / width_of(bin));
    // A few samples are uneven by chance, which the noise counts already.
    const double chance = std::sqrt((1 + ratio) * sample_weight_ / mass_of(bin));
    roughness = std::max(roughness, std::fabs(ratio - 1) - 1.5 * chance);
  }
  return width_of(bin) * std::min(roughness, 1.0) / 2;
}

// Woodruff's interval: the quantiles of the curve's own error band.
std::optional<Distance> TailCurve::quantile() const {
  const std::optional<double> middle = crossing(0);
  if (!middle) return std::nullopt;
  Distance found{.value = *middle, .coarseness = coarseness_of(bin_), .is_doubtful = is_doubtful_};
  for (const double errors : {-far_errors, -near_errors, near_errors, far_errors}) {
    if (const auto moved = crossing(errors)) {
      found.noise =
          std::max(found.noise, std::fabs(*moved - *middle) / std::min(std::fabs(errors), 4.5));
    } else if (std::fabs(errors) == near_errors) {
      found.noise = HUGE_VAL;
    } else {
      found.is_doubtful = true;
    }
  }
  if (found.noise == 0 && bin_ == DM_GRID_MIDDLE && crossing(far_errors)) found.is_doubtful = false;
  return found;
}

void TailCurve::add_excesses(std::span<const Estimate> bins, const OutputEstimate& over_centre) {
  excess_ = OutputEstimate{bins[bin_], false, over_centre.is_carried_by_few};
  // The column's error has more than the replicates' spread, such as a tail beyond the samples.
  const bool is_at_top = over_centre.was_always_zero && tail_ >= samples_for_a_top * sample_weight_;
  const double more =
      over_centre.error.value_or(is_at_top ? 0 : HUGE_VAL) - bins[DM_GRID_MIDDLE].error.value_or(0);
  excess_->error = excess_->error.value_or(0) + std::max(more, 0.0);
}

std::optional<Distance> TailCurve::shortfall() const {
  const std::optional<Distance> start = quantile();
  if (!start || !excess_) return std::nullopt;
  const double area = (start->value - place_of(bin_)) * (shares_[bin_] + tail_) / 2;
  double coarseness = 0;
  for (int bin = std::min(bin_, DM_GRID_MIDDLE); bin <= std::max(bin_, DM_GRID_MIDDLE); ++bin)
    coarseness += mass_of(bin) * coarseness_of(bin);
  // An error in the quantile changes the result only in the second order.
  const double noise =
      excess_->error.value_or(0) + std::min(errors_[bin_ + 1], tail_) * start->noise / 2;
  return Distance{.value = start->value + (excess_->mean - area) / tail_,
                  .noise = std::isfinite(start->noise) ? noise / tail_ : HUGE_VAL,
                  .coarseness = coarseness / tail_,
                  .is_doubtful = start->is_doubtful || excess_->is_carried_by_few};
}

bool TailCurve::is_off_centre() const {
  const auto bound = [&](int bin, double errors) { return shares_[bin] + errors * errors_[bin]; };
  return bound(DM_GRID_MIDDLE + 1, -sure_errors) > centre_tolerance * tail_ ||
         bound(DM_GRID_MIDDLE, sure_errors) < tail_ / centre_tolerance ||
         bound(1, sure_errors) < tail_ || is_past_outer_edge();
}

bool TailCurve::is_past_outer_edge() const {
  return shares_[outermost_bin] - sure_errors * errors_[outermost_bin] > tail_;
}

bool TailCurve::is_in_a_gap() const {
  const int first = std::max(bin_of_crossing(-far_errors, bin_), 1);
  const int last = std::min(bin_of_crossing(far_errors, bin_), outermost_bin - 1);
  double empty = 0;
  for (int bin = first; bin <= last; ++bin) {
    if (mass_of(bin) == 0 && errors_[bin] < 0.01 * tail_)
      empty += place_of(bin + 1) - place_of(bin);
  }
  return empty > std::max((place_of(last + 1) - place_of(first)) / 2, 0.05);
}

}  // namespace dicemill
