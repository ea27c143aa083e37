#pragma once

#include "sampler/calls/program_checker.hpp"
#include "sampler/rounds/farm_rounds.hpp"

namespace dicemill {

/// Runs a job's rounds on a farm with the user's own programs. Nothing is audited, since programs
/// need not give the same bits twice; a ProgramChecker watches them instead.
class ProgramRounds : public FarmRounds {
 public:
  ProgramRounds(FarmAccess& access, const Job& job, bool accounted);

  Backend backend() override {
    return {
        .runner = *this, .programs = &checker_, .is_cancelled = [this] { return is_cancelled(); }};
  }

 private:
  void add_variants() override;
  std::string encode_round(const Round& round, RoundUse use) override;
  Delivery deliver(const Round& round, RangeResult result) override;
  [[nodiscard]] std::string describe(const ItemFailed& failure, const Round& round) const override;
  /// The reply that the round wants, from one that lists each call's outputs.
  std::string reply_from_calls(const Round& round, Range range, const ProgramResult& calls);

  TemporaryDirectory manifests_;
  std::vector<LocalVariant> variants_;
  ProgramChecker checker_;
  StrandIndex strands_;
};

}  // namespace dicemill
