#pragma once

#include "sampler/calls/program_checker.hpp"
#include "sampler/rounds/farm_rounds.hpp"

namespace dicemill {

/// Runs a job's rounds on a farm with the user's own programs. Nothing is audited, since programs
/// need not give the same bits twice; a ProgramChecker watches them instead.
class ProgramRounds final : public FarmRounds {
 public:
  ProgramRounds(const Job& job, const Token& token, PrivateFarm* own_farm, int wake, Log tell,
                bool accounted);

  Backend backend() override { return {.runner = *this, .farm = this, .programs = &checker_}; }
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override;

 private:
  void equip_job() override;
  void submit_round() override;
  /// The reply that the round wants, from one that lists each call's outputs.
  std::string reply_from_calls(Range range, const ProgramResult& calls);

  using FarmRounds::handle;
  void handle(const PoolChanged& pool);
  void handle(const DeviceRefused& refusal) const;
  [[noreturn]] static void handle(const ItemFailed& failure);
  void handle(const RepeatedResult& /*unaudited*/) const {}

  TemporaryDirectory manifests_;
  std::vector<LocalVariant> variants_;
  ProgramChecker checker_;
  StrandIndex strands_;
  bool is_waiting_ = false;
};

/// The devices that a private farm should have for these programs. Throws an InputError if they
/// need a tag, or another device than the one asked for.
DeviceOptions devices_for_programs(const Model& model, DeviceOptions asked);

}  // namespace dicemill
