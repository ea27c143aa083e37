#include "sampler/methods/regions/totals.hpp"

#include <algorithm>
#include <utility>

#include "sampler/estimates/deviations.hpp"

namespace dicemill::regions {
namespace {

/// An error that rests on fewer equally large residuals than this is not to be trusted.
constexpr double fewest_residuals = 4;

/// A fixed sequence of coin flips: the last bit of SplitMix64.
bool is_heads(std::uint64_t flip) {
  std::uint64_t bits = (flip + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits >> 63U != 0;
}

/// Calls `take(bin, mean)` with the average of two calls, for each bin that either tallied in.
void for_each_bin(const std::vector<BinMean>& lower, const std::vector<BinMean>& upper,
                  const auto& take) {
  auto a = lower.begin();
  auto b = upper.begin();
  while (a != lower.end() || b != upper.end()) {
    const std::uint32_t bin =
        b == upper.end() || (a != lower.end() && a->bin < b->bin) ? a->bin : b->bin;
    double mean = 0;
    if (a != lower.end() && a->bin == bin) mean += a++->mean / 2;
    if (b != upper.end() && b->bin == bin) mean += b++->mean / 2;
    take(bin, mean);
  }
}

}  // namespace

Totals::Totals(const Shape& shape)
    : outputs_(shape.outputs),
      bins_(std::make_shared<Bins>()),
      round_bins_(shape.slots - shape.outputs),
      visit_bins_(round_bins_.size()) {
  bins_->moments.resize(round_bins_.size());
}

void Totals::begin_round(Quad weight) { round_weight_ = weight; }

void Totals::add(const Visit& visit, std::span<const Reading> readings,
                 std::span<const StrandResult> calls) {
  const auto count = static_cast<double>(visit.replicates());
  const Quad weight = round_weight_ * visit.volume;
  const Quad scale = weight / std::sqrt(count * (count - 1));
  // One outlier moves all of its box's residuals. This makes them count as one.
  const double others = count - 1;
  const Quad echo = count * count * others / (others * others * others + 1);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    output.sum += weight * readings[i].mean;
    output.was_always_zero = output.was_always_zero && readings[i].is_zero;
    std::uint64_t replicate = replicates_;
    for (const Quad residual : readings[i].residuals) {
      const Quad term = residual * scale;
      const Quad square = term * term;
      output.deviations[replicate % folds] += is_heads(replicate) ? term : -term;
      output.squares += square;
      output.fourths += square * square * echo;
      ++replicate;
    }
  }
  add_bins(visit, calls);
  replicates_ += visit.replicates();
  samples_ += visit.samples();
}

// Takes time only for the bins that were tallied in.
void Totals::add_bins(const Visit& visit, std::span<const StrandResult> calls) {
  std::vector<std::uint32_t> tallied;
  for (std::size_t call = 0; call < calls.size(); call += 2) {
    for_each_bin(calls[call].bins, calls[call + 1].bins, [&](std::uint32_t bin, Quad mean) {
      Moments& seen = visit_bins_[bin];
      if (seen.squares == 0) tallied.push_back(bin);
      seen.sum += mean;
      seen.squares += mean * mean;
    });
  }
  const Quad count = visit.replicates();
  const Quad weight = round_weight_ * visit.volume / count;
  const Quad variance_weight = weight * weight / (count - 1);
  for (const std::uint32_t bin : tallied) {
    const Moments seen = std::exchange(visit_bins_[bin], {});
    round_bins_[bin].sum += weight * seen.sum;
    round_bins_[bin].squares += variance_weight * (count * seen.squares - seen.sum * seen.sum);
  }
}

std::vector<Estimate> Totals::Bins::estimates() const {
  std::vector<Estimate> found;
  found.reserve(moments.size());
  for (const Moments& bin : moments) {
    const double error = root_of(bin.squares / (weight * weight));
    found.push_back(estimate_from(static_cast<double>(bin.sum / weight), {&error, 1}));
  }
  return found;
}

Findings Totals::end_round() {
  bins_->weight += round_weight_;
  for (std::size_t bin = 0; bin < round_bins_.size(); ++bin) {
    const Moments added = std::exchange(round_bins_[bin], {});
    bins_->moments[bin].sum += added.sum;
    bins_->moments[bin].squares += added.squares;
  }

  Findings found{.samples = samples_, .bins = [bins = bins_] { return bins->estimates(); }};
  for (const Output& output : outputs_) {
    // Welch's count of the residuals that matter. The spread is itself estimated from so many,
    // which widens the truth's distribution as Student's t does.
    const bool varies = output.fourths > 0;
    const double residuals =
        varies
            ? std::max(static_cast<double>(output.squares * output.squares / output.fourths), 1.0)
            : 1;
    const Quad scale = std::sqrt((2 * residuals + 1) / (2 * residuals - 1)) / bins_->weight;
    std::vector<double>& deviations = found.deviations.emplace_back();
    for (const Quad fold : output.deviations) {
      deviations.push_back(static_cast<double>(fold * scale));
    }
    found.outputs.push_back(
        {estimate_from(static_cast<double>(output.sum / bins_->weight), deviations),
         output.was_always_zero, varies && residuals < fewest_residuals});
  }
  return found;
}

}  // namespace dicemill::regions
