#pragma once

#include <set>

#include "sampler/audit/auditor.hpp"
#include "sampler/rounds/farm_rounds.hpp"

namespace dicemill {

/// Runs a compiled model's rounds on a farm, builds it for each kind of device that turns up there,
/// and audits those devices.
class ModelRounds final : public FarmRounds, public Audits {
 public:
  ModelRounds(FarmAccess& access, const Job& job, const CompiledModel& compiled, bool accounted);

  Backend backend() override {
    return {.runner = *this, .compiled = &compiled_, .audits = this, .is_cancelled = [this] {
              return is_cancelled();
            }};
  }
  std::optional<Delivery> next_of_any(std::chrono::milliseconds timeout, int wake) override;

  void doubt(const Delivery& delivery, Range items, const std::string& complaint) override;
  bool settle(std::chrono::milliseconds timeout) override;
  [[nodiscard]] bool has_dispute() const override { return auditor_.has_dispute(); }
  void set_aside(const DeviceName& device) override;
  bool is_last_to_blame(const DeviceName& device) override;

 private:
  /// A private farm's CPU is the very one that would check it.
  [[nodiscard]] bool needs_checks(const std::string& device) const {
    return access_.token || device != "cpu";
  }

  std::string encode_round(const Round& round, RoundUse use) override;
  void note_round(BatchId batch, OpenRound& open, std::string&& payload) override;
  Delivery deliver(const Round& round, RangeResult result) override;
  [[nodiscard]] std::string describe(const ItemFailed& failure, const Round& round) const override;
  void hear(const FarmEvent& event) override;

  const CompiledModel& compiled_;
  Auditor auditor_;
  std::set<DeviceName> set_aside_;
  std::set<Tags> built_;
  bool has_seen_opencl_ = false;
};

}  // namespace dicemill
