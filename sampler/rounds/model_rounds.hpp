#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernels/compiled_model.hpp"
#include "sampler/audit/auditor.hpp"
#include "sampler/rounds/farm_rounds.hpp"

namespace dicemill {

/// Runs a job's rounds on a farm, and builds the model for each kind of device that turns up there.
class ModelRounds final : public FarmRounds, public Audits {
 public:
  /// `program` is `dicemill`.
  ModelRounds(const Job& job, const CompiledModel& compiled, const Token& token,
              PrivateFarm* own_farm, const fs::path& program, int wake, Log tell, bool accounted);

  Backend backend() override {
    return {.runner = *this, .compiled = &compiled_, .farm = this, .audits = this};
  }
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override;

  void doubt(const Delivery& delivery, Range items, const std::string& complaint) override;
  bool settle(std::chrono::milliseconds timeout) override;
  [[nodiscard]] bool has_dispute() const override { return auditor_.has_dispute(); }

  void set_aside(const DeviceName& device) override;
  bool is_last_to_blame(const DeviceName& device) override;

 private:
  /// A private farm's CPU is the very one that would check it.
  [[nodiscard]] bool needs_checks(const std::string& device) const {
    return own_farm_ == nullptr || device != "cpu";
  }
  void equip_job() override;
  void submit_round() override;
  using FarmRounds::handle;
  void handle(const RepeatedResult& repeated) { auditor_.book().add_repeat(repeated.repeat); }
  void handle(const PoolChanged& pool);
  void handle(const DeviceRefused& refusal);
  [[noreturn]] void handle(const ItemFailed& failure) const;

  const CompiledModel& compiled_;
  Auditor auditor_;
  std::set<DeviceName> set_aside_;
  std::set<DeviceName> refusers_;
  std::set<std::vector<std::string>> built_;
  bool has_cpu_ = false;
  bool is_waiting_ = false;
};

}  // namespace dicemill
