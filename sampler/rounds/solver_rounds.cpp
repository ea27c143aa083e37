#include "sampler/rounds/solver_rounds.hpp"

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

constexpr std::uint64_t calls_at_once = 4096;
/// A range's calls come back together, so an early one is at risk until the last has ended.
constexpr double seconds_per_range = 0.1;

}  // namespace

SolverRounds::SolverRounds(FarmAccess& access, const Job& job, bool accounted)
    : ProgramRounds(access, job, accounted),
      host_(job.model),
      arguments_(solver_arguments(job.model)) {}

std::string SolverRounds::key_of(const ModelPoints& points, std::size_t sample) const {
  return key_of_call(values_of_call(arguments_, host_, points, sample));
}

void SolverRounds::start(const Round& round, const std::vector<Range>& done, RoundUse use) {
  cancel_rounds();
  host_.set_round(round);
  ready_ = {};
  waiting_.clear();
  RangeSet wanted, spared;
  wanted.add({0, round.samples()});
  for (const Range range : done) {
    wanted.remove(range);
    spared.add(range);
  }
  for (Range rest : wanted.ranges()) {
    while (rest.size() > 0) {
      const ModelPoints points =
          host_.points_in({rest.begin, std::min(rest.begin + calls_at_once, rest.end)});
      for (std::size_t i = 0; i < points.weights.size(); ++i, ++rest.begin) {
        const std::string key = key_of(points, i);
        const auto known = calls_.outputs.find(key);
        // A failure that is no longer excused is tried again, so that its cause can be told.
        if (known != calls_.outputs.end() &&
            (!std::isnan(known->second.at(0)) || points.are_excused[i])) {
          ready_.add({rest.begin, rest.begin + 1});
        } else if (const auto [first, is_new] = waiting_.try_emplace(key); is_new) {
          continue;
        } else {
          first->second.push_back(rest.begin);
        }
        spared.add({rest.begin, rest.begin + 1});
      }
    }
  }
  if (!waiting_.empty()) add_round(round, spared.ranges(), use);
}

std::optional<Delivery> SolverRounds::next(std::chrono::milliseconds timeout) {
  std::optional<Delivery> delivery =
      ready_.empty() ? ProgramRounds::next(timeout) : deliver_known();
  if (calls_.on_poll) calls_.on_poll();
  return delivery;
}

std::uint64_t SolverRounds::most_items_per_range() const {
  if (seconds_of_calls_ <= 0) return 1;
  const double calls = seconds_per_range * static_cast<double>(calls_made_) / seconds_of_calls_;
  return static_cast<std::uint64_t>(std::clamp<double>(calls, 1, calls_at_once));
}

Delivery SolverRounds::deliver_known() {
  Range range = ready_.ranges().front();
  range.end = std::min(range.end, range.begin + calls_at_once);
  ready_.remove(range);
  const ModelPoints points = host_.points_in(range);
  std::vector<double> outputs;
  for (std::size_t i = 0; i < range.size(); ++i) {
    const std::vector<double>& known = calls_.outputs.at(key_of(points, i));
    outputs.insert(outputs.end(), known.begin(), known.end());
  }
  return Delivery{range, encode(host_.reply_to(points, outputs)), "stored", "calls"};
}

Delivery SolverRounds::deliver(const Round& /*round*/, RangeResult result) {
  const std::vector<double> outputs = decode_reply(result.result).values;
  const std::size_t each = host_.own_outputs();
  if (outputs.size() != result.range.size() * each)
    throw Error("a result does not fit its round; run the same version of dicemill on every host");
  calls_made_ += result.range.size();
  seconds_of_calls_ += result.compute_seconds;
  const ModelPoints points = host_.points_in(result.range);
  for (std::size_t i = 0; i < result.range.size(); ++i) {
    const std::string key = key_of(points, i);
    const auto own = std::span(outputs).subspan(i * each, each);
    const std::vector<double>& kept = calls_.outputs[key] = {own.begin(), own.end()};
    if (calls_.on_new) calls_.on_new(key, kept);
    for (const std::uint64_t item : waiting_.at(key)) ready_.add({item, item + 1});
  }
  result.result = encode(host_.reply_to(points, outputs));
  return delivery_of(std::move(result));
}

}  // namespace dicemill
