#include "sampler/methods/measurement.hpp"

#include <algorithm>
#include <bit>

namespace dicemill {
namespace {

constexpr std::size_t replicate_count = 32;
/// Up to here a round doubles every replicate; later, a quarter of them.
constexpr std::uint64_t small_samples = 256;

}  // namespace

Measurement::Measurement(Session& session, Round proposal, std::uint64_t first_samples)
    : session_(session),
      round_(std::move(proposal)),
      replicates_(std::make_shared<Replicates>(session.shape(), replicate_count)),
      first_length_(std::bit_floor(std::max<std::uint64_t>(
          std::min(first_samples, session.samples_left()) / replicate_count, 1))) {}

bool Measurement::extend() {
  const std::size_t count = replicates_->count();
  const std::size_t first = next_;
  const std::size_t group = replicates_->samples() < small_samples ? count : (count + 3) / 4;
  std::uint64_t left = session_.samples_left();
  round_.strands.clear();
  for (; next_ < std::min(first + group, count) && left > 0; ++next_) {
    const std::uint64_t samples =
        std::min(std::max(replicates_->length(next_), first_length_), left);
    round_.strands.push_back({session_.fresh_addresses(samples), samples});
    left -= samples;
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
