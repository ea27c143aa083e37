#include "sampler/calls/call_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "programs/program_wire.hpp"
#include "sampler/calls/program_files.hpp"
#include "sampler/store/packing.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_moments = std::size_t{1} << 20U;

/// Threads that add in another order change the last digits, whatever the seed.
constexpr double rounding_of_sums = 1e-13;
/// A count of rare events may come out the same a few times, but not so often.
constexpr std::uint64_t telling_repeats = 11;
constexpr std::uint64_t telling_repeated_samples = 200;

/// Programs may print six digits, or work in single precision.
constexpr double rounding_of_prints = 5e-6;
constexpr double errors_apart_overall = 6;
/// The samples of a box must fall to the two programs in at least so many ways, or counts of a rare
/// event could part them by chance.
constexpr double telling_orders = 1e9;
constexpr double errors_apart_by_votes = 5;
constexpr double errors_apart_in_a_box = 8;
/// With a call each, one is higher in three boxes of four. Skewed spreads alone lean far less.
constexpr double telling_lean = 0.5;
constexpr double most_unlike_unevenness = 2;

/// The samples of two programs in one place.
struct CallPair {
  Moments one;
  Moments other;

  [[nodiscard]] double count() const { return one.count + other.count; }
  [[nodiscard]] double gap() const { return one.mean - other.mean; }
  /// One over the variance of the gap, in units of a call's.
  [[nodiscard]] double weight() const { return one.count * other.count / count(); }

  /// If the programs agree: so the gap itself counts as spread, and no lone outlier looks like a
  /// disagreement. It is the larger of what equal and unequal spreads would give.
  [[nodiscard]] double variance_of_gap() const {
    const double between = weight() * gap() * gap();
    const double pooled = (one.squares + other.squares + between) / (count() - 1) / weight();
    const auto own = [&](const Moments& side) {
      const double distance = gap() * (1 - side.count / count());
      return (side.squares / side.count + distance * distance) / side.count;
    };
    return std::max(pooled, (own(one) + own(other)) * count() / (count() - 1));
  }

  /// By the wider of the two spreads. It tells a gross mistake from a few calls.
  [[nodiscard]] double errors_in_gap() const {
    double orders = 1;
    for (double i = 0; i < std::min(one.count, other.count) && orders < telling_orders; ++i) {
      orders *= (count() - i) / (i + 1);
    }
    if (std::min(one.count, other.count) < 4 || orders < telling_orders) return 0;
    // Nothing but zeros may be a rare event that is yet to come.
    if ((one.mean == 0 && one.squares == 0) || (other.mean == 0 && other.squares == 0)) return 0;
    const double spread =
        std::max(one.squares / (one.count - 1), other.squares / (other.count - 1));
    // Far out in a tail, the squares underflow.
    if (spread == 0 && gap() * gap() < 1e-200) return 0;
    return gap() / std::sqrt(spread / weight());
  }
};

/// How unevenly a program's values are spread, whatever their scale.
struct Unevenness {
  double weights = 0;
  double sizes = 0;
  double squares = 0;

  void add(double weight, const Moments& moments) {
    weights += weight;
    sizes += weight * std::fabs(moments.mean);
    squares += weight * (moments.mean * moments.mean + moments.squares / moments.count);
  }
  [[nodiscard]] double value() const { return squares / sizes * weights / sizes; }
};

double volume_of_bounds(const Model& model) {
  double volume = 1;
  for (const Bounds& bounds : model.bounds) volume *= bounds.high - bounds.low;
  return volume;
}

}  // namespace

Place place_in(std::string_view proposal, std::span<const double> box) {
  constexpr std::size_t digits_of_key = 16;
  const std::string hash = content_hash(
      std::string(proposal).append(reinterpret_cast<const char*>(box.data()), box.size_bytes()));
  Place place{std::stoull(hash.substr(0, digits_of_key), nullptr, 16)};
  for (std::size_t i = 1; i < box.size(); i += 2) place.volume *= box[i] > 0 ? box[i] : 1;
  return place;
}

void CallStatistics::begin_point(std::string_view packed) {
  pages_.clear();
  if (packed.empty()) return;
  for (Unpacker in(packed); !in.at_end();) {
    Page& page = pages_[in.number<std::uint64_t>()];
    page = {in.number<double>(), in.list<Moments>()};
    page.moments.resize(seeds_.size() * model_.outputs.size());
  }
}

std::string CallStatistics::packed() const {
  if (seeds_.size() < 2 || pages_.empty()) return {};
  Packer out;
  for (const auto& [key, page] : pages_) {
    out.number(key);
    out.number(page.volume);
    out.list(page.moments);
  }
  return out.finish();
}

std::span<Moments> CallStatistics::moments_at(std::size_t variant, const Place& place) {
  const std::size_t outputs = model_.outputs.size();
  const std::size_t page_size = seeds_.size() * outputs;
  const bool has_room = pages_.size() * page_size < most_moments || place.key < probe_points;
  if (!has_room && !pages_.contains(place.key)) return {};
  Page& page = pages_[place.key];
  page.volume = place.volume;
  page.moments.resize(page_size);
  return std::span(page.moments).subspan(variant * outputs, outputs);
}

void CallStatistics::add(std::size_t variant, const Place& place,
                         std::span<const Moments> moments) {
  const std::span own = moments_at(variant, place);
  for (std::size_t i = 0; i < std::min(own.size(), moments.size()); ++i) own[i].merge(moments[i]);
}

void CallStatistics::add_call(std::size_t variant, std::span<const double> box,
                              std::span<const double> outputs) {
  const std::span own = moments_at(variant, place_in("", box));
  if (own.empty()) return;
  if (own.front().count > 0) {
    const bool is_point = box.size() > 1 && box[1] == 0;
    watch_seed(variant, own, outputs, is_point ? 1 : volume_of_bounds(model_));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) own[i].merge({1, outputs[i], 0});
}

void CallStatistics::watch_seed(std::size_t variant, std::span<const Moments> before,
                                std::span<const double> outputs, double weight) {
  SeedEvidence& seed = seeds_[variant];
  bool is_telling = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double value = outputs[i];
    seed.has_varied |= std::fabs(value - before[i].mean) > rounding_of_sums * std::fabs(value);
    // An event that never or always happens gives 0, 1 or its payoff with any seed.
    const double average = std::fabs(value / weight);
    is_telling |= average > 1e6 || std::fabs(average - std::round(average)) > 1e-12 * average;
  }
  if (seed.has_varied || !is_telling) return;
  ++seed.repeats;
  if (seed.repeats < telling_repeats ||
      seed.repeats * model_.samples_per_call < telling_repeated_samples) {
    return;
  }
  throw InputError(
      "{} ignores its seed: {} calls with new seeds only repeated earlier results, so no error can "
      "be estimated; make it seed its generator from {{seed}}, not from a constant or the clock, "
      "and print all digits (%.17g)",
      name_program(model_, variant), seed.repeats);
}

double CallStatistics::errors_apart(std::size_t one, std::size_t other, std::size_t output,
                                    double negligible) const {
  const std::size_t outputs = model_.outputs.size();
  double gaps = 0;
  double weights = 0;
  double variance = 0;
  // A few large boxes may carry those two sums, so each box also has an equal vote.
  double votes = 0;
  double voters = 0;
  Unevenness of_one;
  Unevenness of_other;
  for (const auto& [key, page] : pages_) {
    const CallPair pair{page.moments[one * outputs + output],
                        page.moments[other * outputs + output]};
    if (pair.one.count == 0 || pair.other.count == 0) continue;
    if (std::fabs(pair.gap()) <= rounding_of_prints * std::fabs(pair.one.mean)) continue;
    if (page.volume * std::fabs(pair.gap()) > negligible &&
        std::fabs(pair.errors_in_gap()) > errors_apart_in_a_box) {
      return pair.errors_in_gap();
    }
    // Weights that followed the values would find a gap between two skewed programs that agree.
    const double weight = page.volume * pair.weight();
    of_one.add(weight, pair.one);
    of_other.add(weight, pair.other);
    weights += weight;
    gaps += weight * pair.gap();
    variance += weight * weight * pair.variance_of_gap();
    if (pair.variance_of_gap() == 0) continue;  // its square has underflowed
    if (std::fabs(pair.gap()) > negligible) votes += pair.gap() / std::sqrt(pair.variance_of_gap());
    voters += 1;
  }
  // A program that makes up its mean in rare large values is lower in most boxes, and yet right.
  const double ratio = of_one.value() / of_other.value();
  if (ratio < most_unlike_unevenness && 1 / ratio < most_unlike_unevenness &&
      std::fabs(votes) >
          std::max(errors_apart_by_votes * std::sqrt(voters), telling_lean * voters)) {
    return votes / std::sqrt(voters);
  }
  if (variance == 0 || std::fabs(gaps) <= negligible * weights) return 0;
  const double errors = gaps / std::sqrt(variance);
  return std::fabs(errors) > errors_apart_overall ? errors : 0;
}

std::optional<std::string> CallStatistics::disagreement(
    const std::vector<double>& negligible) const {
  for (std::size_t one = 0; one < seeds_.size(); ++one) {
    for (std::size_t other = one + 1; other < seeds_.size(); ++other) {
      for (std::size_t output = 0; output < model_.outputs.size(); ++output) {
        const double errors = errors_apart(one, other, output, negligible.at(output));
        if (errors == 0) continue;
        return fmt::format(
            "the programs disagree beyond their errors: in the same places, {} gives a {} '{}' "
            "than "
            "{}, and the result mixes the two; run each alone to see which is right",
            name_program(model_, one), errors > 0 ? "higher" : "lower", model_.outputs[output],
            name_program(model_, other));
      }
    }
  }
  return std::nullopt;
}

}  // namespace dicemill
