#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "client/client.hpp"
#include "client/private_farm.hpp"
#include "kernels/compiled_model.hpp"
#include "sampler/job.hpp"
#include "sampler/round_runner.hpp"

namespace dicemill {

/// Runs a job's rounds on a farm, and builds the model for each kind of device that turns up there.
class FarmRunner final : public RoundRunner {
 public:
  /// `own_farm` is the private farm that the token belongs to, or null. No other device will ever
  /// join that one, so there a job that fits none fails instead of waiting. `next` returns early
  /// when the descriptor `wake` is readable.
  FarmRunner(const Job& job, const CompiledModel& compiled, const Token& token,
             PrivateFarm* own_farm, int wake, Log tell);

  void start(const Round& round, const std::vector<Range>& done) override;
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override;

 private:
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

  Client client_;
  JobId job_;
  BatchId batch_ = 0;
  const Round* round_ = nullptr;
  std::uint64_t items_left_ = 0;
  std::set<std::vector<std::string>> built_;
  bool has_cpu_ = false;
  bool is_waiting_ = false;
};

}  // namespace dicemill
