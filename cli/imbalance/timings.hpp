#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/imbalance/imbalance.hpp"

namespace dicemill {

/// Both ends are included.
struct StepRange {
  std::int64_t first = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();
};

struct TimedStep {
  std::int64_t step = 0;
  Imbalance imbalance;
  /// For `Timings::name_of`.
  std::uint32_t busiest_rank = 0;
  /// Ranks with no row in this step.
  std::size_t absent = 0;
};

/// How long each rank of another program computed in each step. Memory grows with the rows, not
/// with steps times ranks.
class Timings {
 public:
  /// Rows outside of `steps` are dropped, but their ranks count.
  explicit Timings(StepRange steps = {}) : wanted_(steps) {}

  /// The keys that `add` takes.
  std::uint32_t rank_numbered(std::uint64_t number);
  std::uint32_t rank_named(const std::string& name);
  [[nodiscard]] std::string name_of(std::uint32_t rank) const;

  /// In any order. Rows of the same step and rank add up.
  void add(std::int64_t step, std::uint32_t rank, double seconds);
  /// After the last `add`.
  void finish();

  /// In the order of their numbers.
  void each_step(const std::function<void(const TimedStep&)>& visit) const;

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::size_t ranks() const { return numbered_count_ + names_.size(); }
  /// The lowest and highest step that was added, wanted or not.
  [[nodiscard]] StepRange steps_seen() const { return seen_; }
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
#pragma pack(push, 4)  // saves a sixth of the memory
  struct Row {
    std::int64_t step;
    double seconds;
    std::uint32_t rank;
  };
#pragma pack(pop)

  /// A rank below this uses its number as its key. That takes one bit; a name takes 100 bytes.
  static constexpr std::uint32_t first_name = 1U << 26U;

  [[nodiscard]] std::string warning_of_absent() const;
  [[nodiscard]] std::uint32_t first_absent_from(std::int64_t step) const;

  StepRange wanted_;
  StepRange seen_{std::numeric_limits<std::int64_t>::max(),
                  std::numeric_limits<std::int64_t>::min()};
  /// A vector would need twice the memory while it grows.
  std::deque<Row> rows_;
  std::vector<bool> numbered_;
  std::size_t numbered_count_ = 0;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::uint32_t> keys_;
};

}  // namespace dicemill
