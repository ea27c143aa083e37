#include "sampler/methods/measurement.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "kernels/points.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/methods/lattices.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t fewest_replicates = 24;
/// Up to here a round doubles every replicate; later, a quarter of them.
constexpr std::uint64_t small_samples = 256;
constexpr std::size_t doublings_at_once = 5;
/// With more, the strands of several doublings would take too much memory.
constexpr std::size_t few_slots = 1024;
/// A sample of this many operations is worth fitting polynomials for, whatever the budget.
constexpr double dear_operations = 1 << 21;
/// And whoever gives no more than this has a dear model in mind.
constexpr std::uint64_t budget_of_a_dear_model = 1 << 12;
constexpr std::uint64_t most_single_samples = 1 << 11;
/// Of the error. A smaller gain may be chance, and to choose by that would understate the error.
constexpr double most_left_by_controls = 0.6;
/// Even points have caught up with control variates by then.
constexpr std::uint64_t most_controlled_samples = 1 << 15;
/// A lower one is noise, or does not matter.
constexpr double least_tail_index = 0.15;
constexpr std::uint64_t longest_replicate = std::bit_ceil(limits::samples / fewest_replicates * 2);

/// Without a proposal, a jump may lie very near a slice's edge for every seed. A map moves it by
/// chance, and has steps of its own that long replicates leave behind.
unsigned levels_to_remember(const Round& round) {
  if (round.sequence == Sequence::random || has_lattice(round)) return 0;
  return round.map.bins == 0 && round.mixture.components == 0 ? 12 : 4;
}

}  // namespace

// Sobol points and lattices are even only in powers of two, so it is the count of replicates that
// fits a budget. The faster a replicate's error falls, the more it gains by being long.
Design design_for(const Round& proposal, std::uint64_t budget, bool has_paths) {
  const auto fitting = [&](std::uint64_t fewest) {
    return budget / std::bit_floor(budget / fewest);
  };
  if (proposal.sequence == Sequence::random || budget < 2 * fewest_replicates) return {32};
  // On a path, a replicate's error has so many sources that a few replicates tell it well.
  if (has_lattice(proposal) || (has_paths && !is_weighted(proposal) && budget > small_budget)) {
    const std::size_t count = budget > remote_budget ? 16 : fitting(8);
    return {count, count < 12 ? 4U : 2U};
  }
  if (budget <= small_budget) return {fitting(4), 4, true};
  return {budget > remote_budget ? 32 : fitting(fewest_replicates)};
}

Measurement::Measurement(Session& session, Round proposal, Design design,
                         std::uint64_t first_samples)
    : session_(session),
      round_(std::move(proposal)),
      replicates_(std::make_shared<Replicates>(session.shape(), design)),
      reach_(session.shape().outputs) {
  // One aligned block, so that the points of a sweep share their draws however their searches went.
  const std::uint64_t first =
      session.fresh_addresses(std::bit_ceil(2 * fewest_replicates) * longest_replicate);
  for (std::uint64_t i = 0; i < design.count; ++i)
    first_addresses_.push_back(first + i * longest_replicate);
  const std::uint64_t length =
      std::bit_floor(std::min(first_samples, session.samples_left()) / design.count);
  first_samples_ = length * design.count;
  first_length_ = std::max<std::uint64_t>(length >> levels_to_remember(round_),
                                          design.parts > 1 ? 2 * design.parts : 1);

  is_dear_ = session.sample_cost().operations >= dear_operations;
  const bool is_worth_fitting = is_dear_ || session.samples_left() <= budget_of_a_dear_model;
  if (round_.sequence == Sequence::sobol && !is_weighted(round_) &&
      ControlVariates::suit(session.shape()) && is_worth_fitting) {
    round_.seed = session.seed();
    control_variates_.emplace(session.model(), session.shape().outputs, round_, first_addresses_);
  }
}

bool Measurement::extend() {
  if (!run_round() && !learn_from_rest()) return false;
  // Starting short gives `findings` some earlier levels to judge by.
  while (samples() < first_samples_ && run_round()) {
  }
  if (samples() > most_controlled_samples) control_variates_.reset();
  // A cheap model need not wait for a fit that the next round would replace.
  if (control_variates_)
    control_variates_->fit(session_.samples_left() == 0 ? 1 : is_dear_ ? 2 : HUGE_VAL);
  choose_controls();
  return true;
}

// A polynomial may go wild beyond the samples that it was fitted to.
void Measurement::choose_controls() {
  controls_ = control_variates_ ? control_variates_->controls(*replicates_) : std::vector<double>();
  const std::size_t outputs = session_.shape().outputs;
  are_controlled_.assign(outputs, false);
  if (controls_.empty()) return;
  const Findings with = replicates_->findings(controls_), without = replicates_->findings();
  for (std::size_t output = 0; output < outputs; ++output) {
    are_controlled_[output] = with.outputs[output].error.value_or(HUGE_VAL) <
                              most_left_by_controls * without.outputs[output].error.value_or(0);
    for (std::size_t i = output; i < controls_.size() && !are_controlled_[output]; i += outputs)
      controls_[i] = 0;
  }
}

// What is too little for another doubling can still improve the polynomials.
bool Measurement::learn_from_rest() {
  if (!control_variates_) return false;
  const std::uint64_t left =
      std::min<std::uint64_t>(session_.samples_left(), control_variates_->samples_wanted());
  if (left == 0) return false;
  const std::uint64_t first = session_.fresh_addresses(limits::addresses_per_scramble);
  round_.strands.clear();
  for (std::uint64_t i = 0; i < left; ++i) round_.strands.push_back({first + i, 1});
  const RoundResult result = session_.evaluate(round_);
  for (std::uint64_t i = 0; i < left; ++i)
    control_variates_->learn(std::nullopt, first + i, result.strands[i]);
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
double Measurement::hidden_jump(const Level& now, std::size_t output) const {
  double jump = 0;
  for (const Level& earlier : levels_) {
    const double if_smooth = earlier.spreads[output] * std::sqrt(earlier.length / now.length);
    if (now.spreads[output] < if_smooth / 4) jump = std::max(jump, 2 * earlier.spreads[output]);
  }
  return jump;
}

Findings Measurement::controlled(const Findings& plain) const {
  if (controls_.empty()) return plain;
  Findings found = replicates_->findings(controls_);
  for (std::size_t output = 0; output < found.outputs.size(); ++output) {
    if (!is_controlled(output)) continue;
    const double unseen = control_variates_->surprise(output) / static_cast<double>(samples());
    add_to_error(found, output, std::min(unseen, plain.outputs[output].error.value_or(0)));
    found.outputs[output].is_carried_by_few = plain.outputs[output].is_carried_by_few;
  }
  return found;
}

std::vector<double> Measurement::gains_of_controls() const {
  std::vector<double> gains(session_.shape().outputs, 1);
  if (controls_.empty()) return gains;
  const Findings plain = replicates_->findings(), found = controlled(plain);
  for (std::size_t output = 0; output < gains.size(); ++output) {
    if (const double error = found.outputs[output].error.value_or(0); error > 0)
      gains[output] = std::max(plain.outputs[output].error.value_or(0) / error, 1.0);
  }
  return gains;
}

Findings Measurement::findings() const {
  const Findings plain = replicates_->findings();
  const Level now = level_of(plain);
  Findings found = controlled(plain);
  for (std::size_t output = 0; output < found.outputs.size(); ++output) {
    if (!found.outputs[output].error) continue;
    add_to_error(found, output, 1.5 * hidden_jump(now, output) / static_cast<double>(samples()));
    add_to_error(found, output, mass_beyond(output));
    // A lattice gets so near to the truth that the model's own rounding counts.
    if (has_lattice(round_)) {
      raise_error(found, output,
                  std::max(0x1p-51 * std::fabs(found.outputs[output].mean),
                           0x1p-58 * replicates_->tail(output).typical));
    }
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
      tail.typical *
      dm_pow(0.7 * static_cast<double>(replicates_->count() * replicates_->parts()), index);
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
  double width = periodised(round_.lattice.order, count / static_cast<double>(samples()));
  if (const std::size_t bins = round_.map.bins; bins > 0)
    width *=
        round_.map.lines[2 * (end.side().axis * bins + (end.side().sign < 0 ? 0 : bins - 1)) + 1];
  // No replicate gets past the last double below 1.
  const double unreached = end.side().sign > 0 ? end.spread_beyond(-dm_log(0x1p-53)) : 0;
  return std::max(end.spread_beyond(-dm_log(width)) / std::sqrt(count), unreached);
}

bool Measurement::has_endless_tail(std::size_t output) const {
  if (tail_growth(output) <= 0.85) return false;
  double indices = 0;
  for (std::size_t back = 1; back <= 3; ++back)
    indices += tails_[tails_.size() - back][output].index;
  return indices > 3 * 0.7;
}

std::vector<Strand> Measurement::plan_round() const {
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
  std::vector<Strand> strands;
  for (std::size_t at = next_; at < next_ + group && left > 0; ++at) {
    std::uint64_t& length = lengths[at % count];
    const std::uint64_t wanted = std::max(length, first_length_);
    if (wanted > left && round_.sequence == Sequence::sobol) break;
    const std::uint64_t added = std::min(wanted, left);
    strands.push_back({first_addresses_[at % count] + length, added});
    length += added;
    planned += added;
    left -= added;
    if (at + 1 == next_ + group && planned < hurried && group + count <= most) group += count;
  }
  return strands;
}

bool Measurement::run_round() {
  const std::vector<Strand> gains = plan_round();
  if (gains.empty()) return false;
  // Each gain is cut into the parts that it fills, or into single samples while those are wanted.
  const std::size_t parts = replicates_->parts();
  const auto part_size = [&](const Strand& gain) {
    return std::min(gain.samples, (gain.first_address % longest_replicate + gain.samples) / parts);
  };
  const bool is_learning = control_variates_ && control_variates_->samples_wanted() > 0 &&
                           Round{.strands = gains}.samples() <= most_single_samples;
  round_.strands.clear();
  for (const Strand& gain : gains) {
    const std::uint64_t size = is_learning ? 1 : part_size(gain);
    for (std::uint64_t done = 0; done < gain.samples; done += size)
      round_.strands.push_back({gain.first_address + done, size});
  }

  const RoundResult result = session_.evaluate(round_);
  std::size_t i = 0;
  for (const Strand& gain : gains) {
    if (replicates_->length(next_) > 0) replicates_->join_parts(next_);
    for (std::uint64_t done = 0; done < gain.samples; done += round_.strands[i++].samples) {
      const auto [address, samples, box] = round_.strands[i];
      const std::size_t part = parts == 1 ? 0 : address % longest_replicate / part_size(gain);
      replicates_->add(next_ * parts + part, samples, result.strands[i]);
      if (is_learning) control_variates_->learn(next_, address, result.strands[i]);
    }
    next_ = (next_ + 1) % replicates_->count();
    if (next_ == 0) remember_level();
  }
  return true;
}

void Measurement::remember_level() {
  std::vector<Tail>& tails = tails_.emplace_back();
  for (std::size_t i = 0; i < session_.shape().outputs; ++i) tails.push_back(replicates_->tail(i));
  if (levels_to_remember(round_) == 0) return;
  levels_.push_back(level_of(replicates_->findings()));
  if (levels_.size() > levels_to_remember(round_) + 1) levels_.pop_front();
}

}  // namespace dicemill
