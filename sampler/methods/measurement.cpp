#include "sampler/methods/measurement.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "kernels/points.hpp"
#include "sampler/estimates/deviations.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t fewest_replicates = 24;
/// Up to here a round doubles every replicate; later, a quarter of them.
constexpr std::uint64_t small_samples = 256;
constexpr std::size_t doublings_at_once = 5;
/// With more, the strands of several doublings would take too much memory.
constexpr std::size_t few_slots = 1024;
/// A budget beyond this is a default or seldom reached, and is better left out of the choice of
/// samples.
constexpr std::uint64_t remote_budget = std::uint64_t{1} << 33U;
/// A lower one is noise, or does not matter.
constexpr double least_tail_index = 0.15;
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
    : session_(session), round_(std::move(proposal)), reach_(session.shape().outputs) {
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
    if (!found.outputs[output].error) continue;
    add_to_error(found, output, 1.5 * jump / static_cast<double>(samples()));
    add_to_error(found, output, mass_beyond(output));
  }
  for (std::size_t output = 0; output < found.outputs.size(); ++output) {
    add_missed(found, output, missed(output));
  }
  return found;
}

std::vector<double> Measurement::place_of_largest(std::size_t output) {
  const Shape& shape = session_.shape();
  const double largest = replicates_->tail(output).largest;
  std::size_t replicate = 0;
  while (replicates_->largest(replicate, output) < largest) ++replicate;
  const std::uint64_t first = first_addresses_[replicate];
  const std::uint64_t length = replicates_->length(replicate);
  if (length > std::min(session_.samples_left() / 8, limits::round_numbers / 4 / shape.outputs))
    return {};

  Round round = round_;
  round.strands = {{first, length}};
  round.wants_values = true;
  round.sieve.thresholds.assign(shape.outputs, HUGE_VAL);
  round.sieve.thresholds[output] = largest / 2;
  const RoundResult result = session_.evaluate(round);
  std::vector<double> sizes;
  for (std::size_t i = output; i < result.values.size(); i += shape.outputs)
    sizes.push_back(std::fabs(result.values[i]));
  if (sizes.empty()) return {};
  const std::uint64_t sample =
      result.kept[std::max_element(sizes.begin(), sizes.end()) - sizes.begin()];
  const Strand block{first + sample / DM_LANES * DM_LANES, DM_LANES};
  return point_of(points_of(round, shape.axes, block), sample % DM_LANES);
}

bool Measurement::is_held_back() const {
  const Findings own = replicates_->findings();
  for (std::size_t output = 0; output < own.outputs.size(); ++output) {
    if (missed(output) > own.outputs[output].error.value_or(0)) return true;
  }
  return false;
}

double Measurement::missed(std::size_t output) const {
  return reach_.missed(output, replicates_->tail(output).largest, static_cast<double>(samples()));
}

double Measurement::tail_growth(std::size_t output) const {
  constexpr std::size_t doublings = 6;
  if (tails_.size() <= doublings) return 0;
  const double earlier = tails_[tails_.size() - 1 - doublings][output].typical;
  return earlier > 0 ? dm_log2(tails_.back()[output].typical / earlier) / doublings : 0;
}

// What a power tail holds beyond the largest term that this many replicates can expect. It does
// not rest on the largest that they did meet, so that no run stops early because it has not met
// the tail yet. The growth is the less noisy index, but a tail that has just ended has grown too.
double Measurement::mass_beyond(std::size_t output) const {
  const Tail tail = replicates_->tail(output);
  const double index = std::min(std::clamp(tail_growth(output), tail.index, 1.7 * tail.index), 0.9);
  if (index < least_tail_index) return 0;
  const double largest =
      tail.typical * dm_pow(0.7 * static_cast<double>(replicates_->count()), index);
  return largest * (index - least_tail_index) / (1 - index) / static_cast<double>(samples());
}

double Measurement::mass_of_pole(std::size_t output, double mean, double index) const {
  const Tail tail = replicates_->tail(output);
  if (tail.index >= least_tail_index) return 0;  // `mass_beyond` has it
  index = std::min(index, 0.9);
  // Twice, since a run that has come less near than most has both a low mean and a low largest.
  return 2 * std::max(tail.largest - std::fabs(mean), 0.0) * index / (1 - index) /
         static_cast<double>(samples());
}

// Even points leave most of the error to those few samples, whose spread is low just when their
// mean is. Under a map they are not even the largest, so nothing else tells of their tail.
double Measurement::error_from(const GrowingEnd& end) const {
  if (has_mixture()) return 0;
  const auto count = static_cast<double>(replicates_->count());
  double width = count / static_cast<double>(samples());
  if (const std::size_t bins = round_.map.bins; bins > 0)
    width *=
        round_.map.lines[2 * (end.side().axis * bins + (end.side().sign < 0 ? 0 : bins - 1)) + 1];
  return end.spread_beyond(-dm_log(width)) / std::sqrt(count);
}

bool Measurement::has_endless_tail(std::size_t output) const {
  if (tail_growth(output) <= 0.85) return false;
  double indices = 0;
  for (std::size_t back = 1; back <= 3; ++back)
    indices += tails_[tails_.size() - back][output].index;
  return indices > 3 * 0.7;
}

bool Measurement::run_round() {
  const std::size_t count = replicates_->count();
  const std::uint64_t hurried = std::max(first_samples_, hurried_samples_);
  std::size_t group = samples() < std::max(small_samples, hurried) ? count : (count + 3) / 4;
  group = std::min(group, count - next_);
  // Cheap samples take less time than their round, so a hurried round holds a few doublings.
  const std::size_t most = count * (session_.shape().slots > few_slots ? 1 : doublings_at_once);
  std::vector<std::uint64_t> lengths(count);
  for (std::size_t i = 0; i < count; ++i) lengths[i] = replicates_->length(i);
  std::uint64_t left = session_.samples_left();
  std::uint64_t planned = samples();
  round_.strands.clear();
  for (std::size_t at = next_; at < next_ + group && left > 0; ++at) {
    std::uint64_t& length = lengths[at % count];
    const std::uint64_t wanted = std::max(length, first_length_);
    if (wanted > left && round_.sequence == Sequence::sobol) break;
    const std::uint64_t added = std::min(wanted, left);
    round_.strands.push_back({first_addresses_[at % count] + length, added});
    length += added;
    planned += added;
    left -= added;
    if (at + 1 == next_ + group && planned < hurried && group + count <= most) group += count;
  }
  if (round_.strands.empty()) return false;

  const RoundResult result = session_.evaluate(round_);
  for (std::size_t i = 0; i < round_.strands.size(); ++i) {
    replicates_->add(next_, round_.strands[i].samples, result.strands[i]);
    next_ = (next_ + 1) % count;
    if (next_ == 0) remember_level();
  }
  return true;
}

void Measurement::remember_level() {
  std::vector<Tail>& tails = tails_.emplace_back();
  for (std::size_t i = 0; i < session_.shape().outputs; ++i) tails.push_back(replicates_->tail(i));
  if (round_.sequence != Sequence::sobol) return;
  levels_.push_back(level_of(replicates_->findings()));
  if (levels_.size() > levels_to_remember(round_) + 1) levels_.pop_front();
}

}  // namespace dicemill
