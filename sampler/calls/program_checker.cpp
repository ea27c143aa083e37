#include "sampler/calls/program_checker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "programs/runners/call_runner.hpp"
#include "sampler/store/records.hpp"

namespace dicemill {

void ProgramChecker::begin_point(std::string_view comparisons) {
  book_.begin_point(comparisons);
  seeds_.begin_point();
  serving_.begin_point();
  calls_.clear();
  probe_seeds_.clear();
}

/// Such a round goes where a program need not work, and its values may be NaN.
static bool is_scouting(const Round& round) { return round.excuses_failures && round.wants_values; }

ProbeRequest ProgramChecker::request_for(const Round& round, RoundUse use) {
  use_ = use;
  round_ = &round;
  if (model_.samples_per_call > 0) return {.seeds = probe_seeds_};
  if (model_.programs.size() > 1) {
    proposal_ =
        request_of({.map = round.map, .mixture = round.mixture, .pinned_axes = round.pinned_axes})
            .proposal;
  }
  return {.share = is_scouting(round) ? 0 : serving_.share_for(round.samples())};
}

std::span<const double> ProgramChecker::box_at(std::uint64_t index) const {
  const std::size_t size = 2 * model_.axes();
  if (round_->boxes.empty()) return {};
  if (index >= round_->boxes.size() / size)
    throw Error("a device reported a box that it was not given");
  return std::span(round_->boxes).subspan(index * size, size);
}

void ProgramChecker::add_call(std::size_t variant, const StrandPiece& call,
                              std::span<const double> outputs) {
  if (std::isnan(outputs.front())) return;  // a probe's call has failed
  const std::span box = box_at(call.box);
  calls_[call.first_item] = {.variant = variant,
                             .box = place_in("", box).key,
                             .seed = is_probing() ? probe_seeds_.at(call.first_item)
                                                  : seed_of_call(round_->seed, call.first_address),
                             .result = fingerprint_of(outputs)};
  if (!is_probing()) return book_.add_call(variant, box, outputs);
  // A program that draws nothing may be called once in each box, and a probe must not make that a
  // fault.
  std::vector<Moments> moments;
  add_sample(moments, outputs);
  book_.add(variant, place_in("", box), moments);
}

void ProgramChecker::add_served(const ProbeReport& report, std::uint64_t items, double seconds) {
  serving_.add(report, items, seconds);
  if (is_scouting(*round_)) return;
  for (const auto& [box, moments] : report.in_boxes) {
    book_.add(report.variant, place_in(proposal_, box_at(box)), moments);
  }
  constexpr double volume = 1.0 / probe_points;
  for (const auto& [point, moments] : report.at_uniform_points) {
    book_.add(report.variant, {point, volume}, moments);
  }
  for (const auto& [point, moments] : report.at_proposed_points) {
    book_.add(report.variant, {place_in(proposal_, {}).key + 1 + point, volume}, moments);
  }
}

void ProgramChecker::check_round(const Round& round, const Poll& poll) {
  if (model_.samples_per_call == 0) return;
  for (const auto& [item, call] : std::exchange(calls_, {})) seeds_.add(call);
  const auto wait_a_second = [&] {
    const TimePoint end = Clock::now() + std::chrono::seconds(1);
    for (; Clock::now() < end; poll(0)) runner_.next(poll_interval);
  };
  seeds_.probe_if_due(
      {[&](const auto& seeds) { return probe(round, seeds, poll); }, wait_a_second});
}

std::vector<std::optional<SeededCall>> ProgramChecker::probe(
    const Round& like, const std::vector<std::uint32_t>& seeds, const Poll& poll) {
  probe_seeds_ = seeds;
  probe_round_ = {.parameters = like.parameters, .strands = {{0, seeds.size()}}};
  runner_.start(probe_round_, {}, use_);
  for (std::uint64_t done = 0; done < seeds.size();) {
    poll(0);
    if (const auto delivery = runner_.next(poll_interval)) done += delivery->range.size();
  }
  probe_seeds_.clear();
  std::vector<std::optional<SeededCall>> calls(seeds.size());
  for (const auto& [item, call] : std::exchange(calls_, {})) calls[item] = call;
  return calls;
}

}  // namespace dicemill
