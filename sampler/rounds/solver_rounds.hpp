#pragma once

#include <unordered_map>

#include "common/base/range_set.hpp"
#include "programs/solver_arguments.hpp"
#include "sampler/rounds/program_rounds.hpp"

namespace dicemill {

/// Runs a job's rounds with a solver. Its calls are dear, so only those go to the farm whose
/// arguments are new, and each of them once.
class SolverRounds final : public ProgramRounds {
 public:
  SolverRounds(FarmAccess& access, const Job& job, bool accounted);

  Backend backend() override {
    return {.runner = *this, .is_cancelled = [this] { return is_cancelled(); }, .calls = &calls_};
  }

  void start(const Round& round, const std::vector<Range>& done, RoundUse use) override;
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override;

 private:
  std::string encode_round(const Round& round, RoundUse /*use*/) override { return encode(round); }
  Delivery deliver(const Round& round, RangeResult result) override;
  [[nodiscard]] std::uint64_t most_items_per_range() const override;
  Delivery deliver_known();
  [[nodiscard]] std::string key_of(const ModelPoints& points, std::size_t sample) const;

  HostModel host_;
  SolverArguments arguments_;
  KnownCalls calls_;
  /// Items whose calls are known, and that are yet to be delivered.
  RangeSet ready_;
  /// For each call on the farm, the further items that wait for it.
  std::unordered_map<std::string, std::vector<std::uint64_t>> waiting_;
  std::uint64_t calls_made_ = 0;
  double seconds_of_calls_ = 0;
};

}  // namespace dicemill
