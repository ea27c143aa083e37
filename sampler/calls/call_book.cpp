#include "sampler/calls/call_book.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"
#include "programs/program.hpp"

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
constexpr double errors_apart_overall = 5;
constexpr double errors_apart_in_a_box = 8;
/// With a call each, one is higher in three boxes of four. Skewed spreads alone lean far less.
constexpr double telling_lean = 0.5;

/// The calls of two programs in one box.
struct CallPair {
  CallBook::Moments one;
  CallBook::Moments other;

  [[nodiscard]] double count() const { return one.count + other.count; }
  [[nodiscard]] double gap() const { return one.mean - other.mean; }
  /// One over the variance of the gap, in units of a call's.
  [[nodiscard]] double weight() const { return one.count * other.count / count(); }

  /// If the programs agree: so the gap itself counts as spread, and no lone outlier looks like a
  /// disagreement. It is the larger of what equal and unequal spreads would give.
  [[nodiscard]] double variance_of_gap() const {
    const double between = weight() * gap() * gap();
    const double pooled = (one.squares + other.squares + between) / (count() - 1) / weight();
    const auto own = [&](const CallBook::Moments& side) {
      const double distance = gap() * (1 - side.count / count());
      return (side.squares / side.count + distance * distance) / side.count;
    };
    return std::max(pooled, (own(one) + own(other)) * count() / (count() - 1));
  }

  /// By the wider of the two spreads. It tells a gross mistake from a few calls.
  [[nodiscard]] double errors_in_gap() const {
    if (std::min(one.count, other.count) < 4 || count() < 24) return 0;
    const double spread =
        std::max(one.squares / (one.count - 1), other.squares / (other.count - 1));
    // Far out in a tail, the squares underflow.
    if (spread == 0 && gap() * gap() < 1e-200) return 0;
    return gap() / std::sqrt(spread / weight());
  }
};

double volume_of_bounds(const Model& model) {
  double volume = 1;
  for (const Bounds& bounds : model.bounds) volume *= bounds.high - bounds.low;
  return volume;
}

}  // namespace

void CallBook::add(std::size_t variant, std::span<const double> box,
                   std::span<const double> outputs) {
  const std::size_t page_size = seeds_.size() * outputs.size();
  const std::size_t key =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(box.data()), box.size_bytes()});
  if (!pages_.contains(key) && pages_.size() * page_size >= most_moments) return;
  Page& page = pages_[key];
  if (page.moments.empty()) {
    page.moments.resize(page_size);
    for (std::size_t i = 1; i < box.size(); i += 2) page.volume *= box[i] > 0 ? box[i] : 1;
  }
  const std::span own = std::span(page.moments).subspan(variant * outputs.size(), outputs.size());
  if (own.front().count > 0) {
    const bool is_point = box.size() > 1 && box[1] == 0;
    watch_seed(variant, own, outputs, is_point ? 1 : volume_of_bounds(model_));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double distance = outputs[i] - own[i].mean;
    own[i].count += 1;
    own[i].mean += distance / own[i].count;
    own[i].squares += distance * (outputs[i] - own[i].mean);
  }
}

void CallBook::watch_seed(std::size_t variant, std::span<const Moments> before,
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
      "be estimated; make it seed its generator from {{seed}}, and print all digits (%.17g)",
      name_program(variant), seed.repeats);
}

double CallBook::disagreement(std::size_t one, std::size_t other, std::size_t output) const {
  const std::size_t outputs = model_.outputs.size();
  double gaps = 0;
  double variance = 0;
  // A few large boxes may carry those two sums, so each box also has an equal vote.
  double votes = 0;
  double voters = 0;
  for (const auto& [key, page] : pages_) {
    const CallPair pair{page.moments[one * outputs + output],
                        page.moments[other * outputs + output]};
    if (pair.one.count == 0 || pair.other.count == 0) continue;
    if (std::fabs(pair.gap()) <= rounding_of_prints * std::fabs(pair.one.mean)) continue;
    if (std::fabs(pair.errors_in_gap()) > errors_apart_in_a_box) return pair.errors_in_gap();
    // Weights that followed the values would find a gap between two skewed programs that agree.
    const double weight = page.volume * pair.weight();
    gaps += weight * pair.gap();
    variance += weight * weight * pair.variance_of_gap();
    if (pair.variance_of_gap() == 0) continue;  // its square has underflowed
    votes += pair.gap() / std::sqrt(pair.variance_of_gap());
    voters += 1;
  }
  if (std::fabs(votes) >
      std::max(errors_apart_overall * std::sqrt(voters), telling_lean * voters)) {
    return votes / std::sqrt(voters);
  }
  const double errors = variance > 0 ? gaps / std::sqrt(variance) : 0;
  return std::fabs(errors) > errors_apart_overall ? errors : 0;
}

std::vector<std::string> CallBook::end_point() {
  std::vector<std::string> warnings;
  for (std::size_t one = 0; one < seeds_.size(); ++one) {
    for (std::size_t other = one + 1; other < seeds_.size(); ++other) {
      for (std::size_t output = 0; output < model_.outputs.size(); ++output) {
        const double errors = disagreement(one, other, output);
        if (errors == 0) continue;
        warnings.push_back(fmt::format(
            "the programs disagree beyond their errors: in the same boxes, {} gives a {} '{}' than "
            "{}, and the result mixes the two; run each alone to see which is right",
            name_program(one), errors > 0 ? "higher" : "lower", model_.outputs[output],
            name_program(other)));
        break;
      }
    }
  }
  pages_.clear();
  return warnings;
}

std::string CallBook::name_program(std::size_t variant) const {
  return fmt::format("program {} (`{}`)", variant + 1,
                     printable(command_text(model_.programs[variant].command)));
}

}  // namespace dicemill
