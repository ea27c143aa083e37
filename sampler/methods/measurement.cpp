#include "sampler/methods/measurement.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sampler/deviations.hpp"
#include "sampler/limits.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t fewest_replicates = 24;
/// Up to here a round doubles every replicate; later, a quarter of them.
constexpr std::uint64_t small_samples = 256;
/// A budget beyond this is a default or seldom reached, and is better left out of the choice of
/// samples.
constexpr std::uint64_t remote_budget = std::uint64_t{1} << 33U;
constexpr std::uint64_t longest_replicate = std::bit_ceil(limits::samples / fewest_replicates * 2);

/// Without a proposal, a jump may lie very near a slice's edge for every seed. A map moves it by
/// chance, and has steps of its own that long replicates leave behind.
unsigned levels_to_remember(const Round& round) {
  if (round.sequence == Sequence::random) return 0;
  return round.map.bins == 0 && round.mixture.components == 0 ? 12 : 4;
}

/// Sobol points are even only in powers of two, so it is the count of replicates that fits a
/// budget.
std::uint64_t replicate_count(Sequence sequence, std::uint64_t budget) {
  if (sequence == Sequence::random || budget < 2 * fewest_replicates || budget > remote_budget)
    return 32;
  return budget / std::bit_floor(budget / fewest_replicates);
}

}  // namespace

Measurement::Measurement(Session& session, Round proposal, std::uint64_t first_samples)
    : session_(session), round_(std::move(proposal)) {
  const std::uint64_t count = replicate_count(round_.sequence, session.samples_left());
  replicates_ = std::make_shared<Replicates>(session.shape(), count);
  for (std::uint64_t i = 0; i < count; ++i) {
    first_addresses_.push_back(session.fresh_addresses(longest_replicate));
  }
  const std::uint64_t length =
      std::bit_floor(std::min(first_samples, session.samples_left()) / count);
  first_samples_ = length * count;
  first_length_ = std::max<std::uint64_t>(length >> levels_to_remember(round_), 1);
}

bool Measurement::extend() {
  if (!run_round()) return false;
  // Starting short gives `findings` some earlier levels to judge by.
  while (samples() < first_samples_ && run_round()) {
  }
  return true;
}

Measurement::Level Measurement::level_of(const Findings& findings) const {
  const auto count = static_cast<double>(replicates_->count());
  Level level{static_cast<double>(samples()) / count};
  for (const Estimate& output : findings.outputs) {
    level.spreads.push_back(output.error.value_or(0) * level.length * std::sqrt(count));
  }
  return level;
}

// Where a model jumps along one axis, each replicate has one point in the slice that holds the
// jump. If that lies near the slice's edge, all fall on one side of it: they agree, and are all
// off. Their spread has then fallen faster than even a smooth model's can, and an earlier one tells
// the jump.
Findings Measurement::findings() const {
  Findings found = replicates_->findings();
  const Level now = level_of(found);
  for (std::size_t output = 0; output < found.outputs.size(); ++output) {
    double jump = 0;
    for (const Level& earlier : levels_) {
      const double if_smooth = earlier.spreads[output] * std::sqrt(earlier.length / now.length);
      if (now.spreads[output] < if_smooth / 4) jump = std::max(jump, 2 * earlier.spreads[output]);
    }
    OutputEstimate& estimate = found.outputs[output];
    if (jump == 0 || !estimate.error) continue;
    found.deviations[output].push_back(1.5 * jump / static_cast<double>(samples()));
    estimate.error = length_of(found.deviations[output]);
  }
  return found;
}

bool Measurement::run_round() {
  const std::size_t count = replicates_->count();
  const std::size_t first = next_;
  const std::size_t group =
      samples() < std::max(small_samples, first_samples_) ? count : (count + 3) / 4;
  std::uint64_t left = session_.samples_left();
  round_.strands.clear();
  for (; next_ < std::min(first + group, count) && left > 0; ++next_) {
    const std::uint64_t length = replicates_->length(next_);
    const std::uint64_t wanted = std::max(length, first_length_);
    if (wanted > left && round_.sequence == Sequence::sobol) break;
    round_.strands.push_back({first_addresses_[next_] + length, std::min(wanted, left)});
    left -= round_.strands.back().samples;
  }
  if (round_.strands.empty()) return false;
  next_ %= count;

  const RoundResult result = session_.evaluate(round_);
  for (std::size_t i = 0; i < round_.strands.size(); ++i) {
    replicates_->add(first + i, round_.strands[i].samples, result.strands[i]);
  }
  if (next_ == 0 && round_.sequence == Sequence::sobol) {
    levels_.push_back(level_of(replicates_->findings()));
    if (levels_.size() > levels_to_remember(round_) + 1) levels_.pop_front();
  }
  return true;
}

}  // namespace dicemill
