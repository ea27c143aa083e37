#include "sampler/methods/regions/regions.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/limits.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/methods/regions/partition.hpp"
#include "sampler/methods/regions/totals.hpp"

namespace dicemill {
namespace regions {
namespace {

constexpr std::uint64_t first_round_samples = 32;
constexpr std::uint64_t fewest_calls = 128;
constexpr std::uint64_t most_calls = 4096;
/// A call costs a number for each axis and each output.
constexpr std::uint64_t most_numbers_per_round = 1U << 17U;
/// How many sums may be on their way at once, which matters for large histograms only.
constexpr std::uint64_t most_sums_at_once = 1U << 22U;

std::uint64_t affordable_calls(double wanted, const Shape& shape) {
  const std::uint64_t affordable = most_numbers_per_round / (shape.axes + shape.outputs);
  return std::clamp(std::min(static_cast<std::uint64_t>(wanted), affordable), fewest_calls,
                    most_calls);
}

class Regions {
 public:
  Regions(Session& session, Search& search)
      : session_(session),
        search_(search),
        shape_(session.shape()),
        depth_(static_cast<double>(std::max<std::uint64_t>(session.model().samples_per_call, 1))),
        partition_(shape_, depth_),
        totals_(shape_) {}

  /// Runs one more round, or returns false if the budget allows none that is worth it.
  bool extend() {
    if (spent_ >= limits::fewest_samples && search_.is_due()) {
      search_.run();
      search_.look_again();
    }
    // A program's calls are few, and a round has boxes in proportion to its calls: so they double.
    const std::uint64_t usual = std::max(first_round_samples, depth_ > 1 ? spent_ : spent_ / 4);
    if (depth_ > 1 && spent_ > 0) explore(usual);
    const std::uint64_t left = session_.samples_left();
    if (left < std::max(partition_.fewest_samples(), spent_ / 64)) return false;
    const std::uint64_t wanted = std::max(usual, partition_.fewest_samples());
    const std::uint64_t samples = left < wanted + wanted / 2 ? left : wanted;
    spent_ += samples;

    // Later rounds have better boxes, so they count for more than their size. The weights follow
    // the schedule alone: any that followed the results would bias the mean.
    totals_.begin_round(static_cast<Quad>(samples) * spent_);
    const std::vector<Visit> visits = partition_.plan(samples, calls_for(samples));
    for (std::span<const Visit> rest = visits; !rest.empty();) {
      const std::size_t count = fitting_at_once(rest);
      evaluate(rest.first(count), true);
      rest = rest.subspan(count);
    }
    report(totals_.end_round());
    return true;
  }

 private:
  void report(Findings findings) {
    const ReferencePoints& reference_points = search_.reference_points();
    // With no reference points, its own samples are the only looks.
    const std::uint64_t fewest = search_.looks_wanted() / (reference_points.size() > 0 ? 32 : 1);
    findings.is_provisional = search_.is_first_due() || findings.samples < fewest;
    const auto samples = static_cast<double>(findings.samples);
    Reach reach(shape_.outputs);
    if (!findings.is_provisional) {
      reach.add(reference_points, partition_.log_densities(
                                      search_.normal_space().in_cube(reference_points.points())));
    }
    for (std::size_t output = 0; output < shape_.outputs; ++output) {
      // No sample so far can have moved the mean by much more than its error.
      const double largest = findings.outputs[output].error.value_or(0) * samples;
      add_missed(findings, output, reach.missed(output, largest, samples));
    }
    search_.amend(findings, static_cast<std::uint64_t>(defensive_share * samples));
    session_.report(std::move(findings));
  }

  /// A model's calls are dear, so their number grows far more slowly than its samples'.
  [[nodiscard]] std::uint64_t calls_for(std::uint64_t samples) const {
    const auto count = static_cast<double>(samples);
    return affordable_calls(depth_ > 1 ? count : 128 * std::sqrt(std::sqrt(count)), shape_);
  }

  /// Follows the need down many levels between two rounds, with calls that do not count: a round
  /// has to visit every box, and so would cost more for each level.
  void explore(std::uint64_t round_samples) {
    while (true) {
      // Boxes for two rounds ahead, as far as the budget leaves calls to visit them.
      const std::uint64_t ahead = std::min({4 * round_samples, session_.samples_left() / 10 * 7,
                                            affordable_calls(most_calls, shape_)});
      const std::vector<Visit> visits = partition_.explore(ahead);
      if (visits.empty()) return;
      evaluate(visits, false);
      for (const Visit& visit : visits) spent_ += visit.samples();
    }
  }

  /// A call's tallies are taken to be no more than its samples.
  [[nodiscard]] std::size_t fitting_at_once(std::span<const Visit> visits) const {
    std::size_t count = 0;
    for (std::uint64_t sums = 0; count < visits.size() && sums < most_sums_at_once; ++count) {
      const Visit& visit = visits[count];
      sums += visit.calls() *
              std::min<std::uint64_t>(shape_.slots, shape_.outputs + visit.samples_per_call);
    }
    return count;
  }

  void evaluate(std::span<const Visit> visits, bool counts) {
    Round round;
    for (const Visit& visit : visits) {
      partition_.add_halves(visit, round.boxes);
      const std::uint64_t first = session_.fresh_addresses(visit.samples());
      for (std::size_t call = 0; call < visit.calls(); ++call) {
        round.strands.push_back(
            {first + call * visit.samples_per_call, visit.samples_per_call, round.strands.size()});
      }
    }
    const RoundResult result = session_.evaluate(round);

    std::span<const StrandResult> rest = result.strands;
    for (const Visit& visit : visits) {
      const auto calls = rest.first(visit.calls());
      rest = rest.subspan(visit.calls());
      std::vector<Reading> readings;
      readings.reserve(shape_.outputs);
      for (std::size_t i = 0; i < shape_.outputs; ++i) readings.emplace_back(visit, calls, i);
      if (counts) totals_.add(visit, readings, calls);
      partition_.learn(visit, readings);
    }
  }

  Session& session_;
  Search& search_;
  Shape shape_;
  /// The points behind each sample: more than 1 if a sample is a call of a program.
  double depth_;
  Partition partition_;
  Totals totals_;
  /// By the schedule. Rounding leaves a few of them unused, by an amount that results decide.
  std::uint64_t spent_ = 0;
};

}  // namespace
}  // namespace regions

void sample_regions(Session& session, Search& search) {
  const auto is_too_small = [&] { return session.samples_left() < regions::first_round_samples; };
  if (is_too_small()) {
    Measurement plain(session, {}, design_for({}, session.samples_left()));
    while (is_too_small() && plain.extend()) session.report(plain.findings());
  }
  regions::Regions regions(session, search);
  while (regions.extend()) {
  }
}

}  // namespace dicemill
