#pragma once

#include <optional>

#include "common/client/farm_access.hpp"
#include "kernels/compiled_model.hpp"
#include "sampler/rounds/local_executor.hpp"
#include "sampler/rounds/round_source.hpp"

namespace dicemill {

/// For a job on this machine: computes quick rounds in a LocalExecutor, and passes the others on to
/// a private farm. Such a farm takes longer to start, and to pass a round through, than a small job
/// takes in all. A round that turns out slow, or ends the executor, goes to the farm too.
class LocalRounds final : public RoundSource {
 public:
  /// Starts the executor, which is ready by the time that the model is compiled. The access must
  /// outlive this.
  explicit LocalRounds(const FarmAccess& access);

  /// Before each run. Both must outlive it.
  void use(const CompiledModel& compiled, RoundSource& farm);

  /// For a model that follows this one, and is about as quick.
  void unload() { is_loaded_ = false; }

  void start(const Round& round, const std::vector<Range>& done, RoundUse use) override;
  std::optional<Delivery> next(std::chrono::milliseconds timeout) override;

 private:
  std::optional<Delivery> compute(const Round& round);

  const FarmAccess& access_;
  const CompiledModel* compiled_ = nullptr;
  RoundSource* farm_ = nullptr;
  std::optional<LocalExecutor> executor_;
  bool is_loaded_ = false;
  std::optional<Delivery> ready_;
  /// Small rounds are mostly overhead, so this is of the largest so far, or of a later slow one.
  double seconds_per_sample_;
  std::uint64_t largest_round_ = 0;
};

}  // namespace dicemill
