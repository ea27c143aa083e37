#include "sampler/calls/seed_checks.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "common/base/error.hpp"
#include "programs/runners/call_runner.hpp"
#include "sampler/calls/program_files.hpp"

namespace dicemill {
namespace {

constexpr double convincing_odds = 1e12;
/// A probe goes on while its odds grow by this much with each round.
constexpr double promising_growth = 3;
constexpr std::size_t pairs_at_first = 2;
constexpr std::size_t pairs_later = 8;
/// The first probe's calls also serve to compare variants, if there are any.
constexpr std::size_t pairs_to_compare = 16;

/// Seeds this far apart agree in their last 12 bits, and in their last four digits.
constexpr std::uint32_t likely_period = 4096 * 625;
/// A program with N different results has errors too small by a twentieth after N / 10 calls.
constexpr double harmful_calls_per_result = 0.1;
constexpr std::size_t most_remembered = std::size_t{1} << 18U;

}  // namespace

std::uint64_t fingerprint_of(std::span<const double> outputs) {
  // Threads that add in another order change these, whatever the seed.
  constexpr unsigned unsteady_bits = 16;
  constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (const double value : outputs) {
    const std::uint64_t bits = value == 0 ? 0 : std::bit_cast<std::uint64_t>(value);
    hash = (hash + ((bits + (1U << (unsteady_bits - 1))) >> unsteady_bits)) * odd_multiplier;
  }
  return hash;
}

void SeedChecks::Results::add(const SeededCall& call) {
  Seen& same = seen[call.result];
  same = {same.count + 1, call.seed};
  count += 1;
  last = call.result;
}

// Half of the stake is kept back, so that one miss does not lose all.
double SeedChecks::Results::payoff(std::uint64_t result) const {
  if (count == 0) return 1;
  return 0.5 + (result == last ? 0.5 * count / seen.at(last).count : 0);
}

void SeedChecks::begin_point() {
  for (Evidence& program : programs_) program.boxes.clear();
  remembered_ = 0;
  is_new_point_ = true;
  calls_ = calls_at_next_probe_ = pairs_ = equal_pairs_ = 0;
}

void SeedChecks::add(const SeededCall& call) {
  if (++remembered_ > most_remembered) {
    for (Evidence& each : programs_) each.boxes.clear();
    remembered_ = 0;
  }
  Evidence& program = programs_.at(call.variant);
  Results& results = program.boxes[call.box];
  program.odds_of_clock = std::max(1.0, program.odds_of_clock * results.payoff(call.result));
  if (program.odds_of_clock > convincing_odds) {
    throw InputError(
        "{} gives the same result for calls that are made at about the same time, as if it seeded "
        "its generator from the clock; its calls are not independent, so no error can be "
        "estimated; make it seed its generator from {{seed}}, and start a new run",
        name_program(model_, call.variant));
  }
  calls_ += 1;
  pairs_ += results.count;
  const auto same = results.seen.find(call.result);
  if (same != results.seen.end() && call.result != 0) {
    equal_pairs_ += same->second.count;
    const auto [low, high] = std::minmax(call.seed, same->second.seed);
    // A longer period would leave too few pairs of seeds to choose from.
    if (high - low < most_program_calls / 8 * 7 && high != low) suspected_period_ = high - low;
  }
  results.add(call);
}

void SeedChecks::probe_if_due(const Prober& prober) {
  const bool compares = std::exchange(is_new_point_, false) && programs_.size() > 1;
  if (!has_probed_ || compares) {
    probe(prober, likely_period, compares ? pairs_to_compare : pairs_at_first, !has_probed_);
    has_probed_ = true;
  }
  const bool matters = calls_ * equal_pairs_ > harmful_calls_per_result * pairs_;
  if (suspected_period_ == 0 || !matters || calls_ < calls_at_next_probe_) return;
  calls_at_next_probe_ = 2 * calls_;
  probe(prober, std::exchange(suspected_period_, 0), pairs_at_first, false);
}

void SeedChecks::probe(const Prober& prober, std::uint32_t period, std::size_t first_pairs,
                       bool may_wait) {
  std::uniform_int_distribution<std::uint32_t> any_seed(
      1, static_cast<std::uint32_t>(most_program_calls - period));
  std::vector<PeriodTest> tests(programs_.size());
  double odds_to_go_on = 1;
  for (std::size_t pairs = first_pairs;; pairs = pairs_later) {
    // The two of a pair are kept apart, since neighbours are what tells of the clock.
    std::vector<std::uint32_t> seeds(2 * pairs);
    for (std::size_t i = 0; i < pairs; ++i) {
      seeds[i] = any_seed(random_);
      seeds[pairs + i] = seeds[i] + period;
    }
    const auto calls = prober.call(seeds);
    std::set<std::uint64_t> distinct;
    for (const auto& call : calls) {
      if (!call) return;
      add(*call);
      distinct.insert(call->result);
    }
    for (std::size_t i = 0; i < pairs; ++i) {
      const SeededCall one = calls[i].value_or(SeededCall{});
      add_pair(one, calls[pairs + i].value_or(SeededCall{}), tests[one.variant]);
    }
    double odds = 1;
    for (std::size_t i = 0; i < tests.size(); ++i) {
      odds = std::max({odds, tests[i].odds, programs_[i].odds_of_clock});
    }
    if (distinct.size() == calls.size() || odds < odds_to_go_on) return;
    odds_to_go_on *= promising_growth;
    // Only another second can tell the clock from an event that is rare.
    if (distinct.size() == 1 && may_wait) prober.wait_a_second();
  }
}

void SeedChecks::add_pair(const SeededCall& one, const SeededCall& other, PeriodTest& test) const {
  if (one.variant != other.variant) return;
  test.results.add(one);
  test.odds *= test.results.payoff(other.result);
  test.results.add(other);
  if (test.odds <= convincing_odds) return;
  throw InputError(
      "{} uses only a part of its seed: seeds that are {} apart, such as {} and {}, give the same "
      "result; its calls are not independent, so no error can be estimated; make it use all 31 "
      "bits of {{seed}}, and start a new run",
      name_program(model_, one.variant), other.seed - one.seed, one.seed, other.seed);
}

}  // namespace dicemill
