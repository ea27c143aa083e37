#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "dicemill/model.hpp"

namespace dicemill {

/// One call of a program, as far as the checks on its seeds go.
struct SeededCall {
  std::size_t variant = 0;
  /// A hash of the box.
  std::uint64_t box = 0;
  std::uint32_t seed = 0;
  /// From `fingerprint_of`.
  std::uint64_t result = 0;
};

/// The same for outputs that differ only in their last digits, and 0 if all are zero.
std::uint64_t fingerprint_of(std::span<const double> outputs);

/// Finds a called program whose calls share their random numbers: one that seeds itself from the
/// clock, or uses only a part of its seed.
///
/// Both give the same result twice, but so does an honest program that counts things. So each test
/// names beforehand the call that another should repeat, and bets on that at the odds that the
/// results so far give. No honest program lets such bets win for long.
class SeedChecks {
 public:
  struct Prober {
    /// Calls the program on the whole domain with each seed. A call that failed is nothing.
    std::function<std::vector<std::optional<SeededCall>>(const std::vector<std::uint32_t>&)> call;
    std::function<void()> wait_a_second;
  };

  /// The model must outlive this.
  explicit SeedChecks(const Model& model) : model_(model), programs_(model.programs.size()) {}

  void begin_point();

  // These throw an InputError once it is clear that the calls are not independent.

  /// In the order of the round, which unlike that of arrival has nothing to do with the results.
  void add(const SeededCall& call);
  /// Makes calls of its own at first, and later if so many results repeat that it matters.
  void probe_if_due(const Prober& prober);

 private:
  /// The results of one program in one box.
  struct Results {
    struct Seen {
      double count = 0;
      std::uint32_t seed = 0;
    };
    std::map<std::uint64_t, Seen> seen;
    double count = 0;
    std::uint64_t last = 0;

    void add(const SeededCall& call);
    /// What a bet that `result` repeats the `last` multiplies the stake by.
    [[nodiscard]] double payoff(std::uint64_t result) const;
  };
  struct Evidence {
    std::map<std::uint64_t, Results> boxes;
    /// That a call repeats the one before it.
    double odds_of_clock = 1;
  };
  /// That a call repeats the one whose seed is a period below its own.
  struct PeriodTest {
    Results results;
    double odds = 1;
  };

  void probe(const Prober& prober, std::uint32_t period, std::size_t first_pairs, bool may_wait);
  void add_pair(const SeededCall& one, const SeededCall& other, PeriodTest& test) const;

  const Model& model_;
  std::vector<Evidence> programs_;
  /// No probe counts in a result, so its seeds need not be the same twice.
  std::mt19937 random_{std::random_device()()};
  bool has_probed_ = false;
  bool is_new_point_ = true;
  std::size_t remembered_ = 0;

  double calls_ = 0;
  double calls_at_next_probe_ = 0;
  /// Pairs of calls in the same box, and those of them that gave the same result other than zero.
  double pairs_ = 0;
  double equal_pairs_ = 0;
  /// The distance between the seeds of the latest such pair.
  std::uint32_t suspected_period_ = 0;
};

}  // namespace dicemill
