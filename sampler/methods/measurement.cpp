#include "sampler/methods/measurement.hpp"

#include <algorithm>
#include <bit>

#include "sampler/limits.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t fewest_replicates = 24;
/// Up to here a round doubles every replicate; later, a quarter of them.
constexpr std::uint64_t small_samples = 256;
constexpr std::uint64_t longest_replicate = std::bit_ceil(limits::samples / fewest_replicates * 2);

/// Sobol points are even only in powers of two, so it is the count of replicates that fits a
/// budget.
std::uint64_t replicate_count(Sequence sequence, std::uint64_t budget) {
  if (sequence == Sequence::random || budget < 2 * fewest_replicates) return 32;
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
  first_length_ = std::bit_floor(
      std::max<std::uint64_t>(std::min(first_samples, session.samples_left()) / count, 1));
}

bool Measurement::extend() {
  const std::size_t count = replicates_->count();
  const std::size_t first = next_;
  const std::size_t group = samples() < small_samples ? count : (count + 3) / 4;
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
  return true;
}

}  // namespace dicemill
