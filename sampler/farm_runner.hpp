#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "base/range_set.hpp"
#include "client/client.hpp"
#include "client/private_farm.hpp"
#include "kernels/compiled_model.hpp"
#include "sampler/audit/auditor.hpp"
#include "sampler/job.hpp"
#include "sampler/round_runner.hpp"

namespace dicemill {

/// Runs a job's rounds on a farm, and builds the model for each kind of device that turns up there.
class FarmRunner final : public RoundRunner {
 public:
  /// `own_farm` is the private farm that the token belongs to, or null. No other device will ever
  /// join that one, so there a job that fits none fails instead of waiting. `next` returns early
  /// when the descriptor `wake` is readable. `program` is `dicemill`.
  FarmRunner(const Job& job, const CompiledModel& compiled, const Token& token,
             PrivateFarm* own_farm, const fs::path& program, int wake, Log tell);

  void start(const Round& round, const std::vector<Range>& done) override;
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override;
  [[nodiscard]] bool is_cancelled() const override { return is_cancelled_; }

  void doubt(const Delivery& delivery, Range items, const std::string& complaint) override;
  bool settle(std::chrono::milliseconds timeout) override;
  [[nodiscard]] bool has_dispute() const override { return auditor_.has_dispute(); }

  /// No later round gets a result from this device.
  void set_aside(const DeviceName& device);
  /// Whether, with this device, too few would be left that agree with this machine's CPU.
  bool is_last_to_blame(const DeviceName& device);

 private:
  /// A private farm's CPU is the very one that would check it.
  [[nodiscard]] bool needs_checks(const std::string& device) const {
    return own_farm_ == nullptr || device != "cpu";
  }
  void reopen_job();
  void submit_round();
  void handle(const RepeatedResult& repeated) { auditor_.book().add_repeat(repeated.repeat); }
  void handle(const JobCancelled& cancelled);
  void handle(const PoolChanged& pool);
  void handle(const DeviceRefused& refusal);
  [[noreturn]] void handle(const ItemFailed& failure) const;
  void handle(const Notice& notice) const { tell_(notice.text); }
  void handle(const RangeResult& /*stale*/) const {}

  std::string name_;
  const Model& model_;
  const CompiledModel& compiled_;
  Shape shape_;
  PrivateFarm* own_farm_;
  int wake_;
  Log tell_;

  Auditor auditor_;
  std::set<DeviceName> set_aside_;
  std::set<DeviceName> refusers_;
  bool is_audited_;
  Client client_;
  JobId job_;
  BatchId batch_ = 0;
  const Round* round_ = nullptr;
  std::uint64_t items_ = 0;
  RangeSet done_;
  /// The open job was begun with a device that is now set aside.
  bool is_stale_ = false;
  std::set<std::vector<std::string>> built_;
  bool has_cpu_ = false;
  bool is_waiting_ = false;
  bool is_cancelled_ = false;
};

}  // namespace dicemill
