#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/protocol/messages.hpp"
#include "kernels/runner.hpp"
#include "programs/process/job_folder.hpp"
#include "programs/program_context.hpp"

namespace dicemill {

/// Loads a variant that is not an external program, such as a compiled model.
using RunnerLoader =
    std::function<std::unique_ptr<Runner>(const std::string& device, const VariantFiles& files)>;

/// Null if it is empty.
using Payload = std::shared_ptr<const std::string>;

/// A job's variant inside an executor.
class LoadedJob {
 public:
  /// `cache` is the worker's.
  LoadedJob(const wire::LoadJob& order, const fs::path& cache, RunnerLoader load);

  /// Thread-safe. It fills in the place's device and folder; `copy` must differ for each runner.
  [[nodiscard]] std::unique_ptr<Runner> make_runner(ProgramContext place) const;
  /// Empty unless the job runs a user's program.
  [[nodiscard]] fs::path folder() const { return folder_ ? folder_->root() : fs::path(); }

 private:
  std::string device_;
  VariantFiles files_;
  RunnerLoader load_;
  std::optional<JobFolder> folder_;
};

/// Turns leases into their answers, with one runner.
class LeaseRunner {
 public:
  LeaseRunner(const LoadedJob& job, ProgramContext place) : job_(job), place_(std::move(place)) {}

  /// `run` also loads the job if need be. Throws if the device cannot run the job.
  void load();
  wire::Message run(wire::Lease lease, const Payload& payload);
  /// The process may be damaged, and should end.
  [[nodiscard]] bool is_corrupted() const { return corrupted_; }

 private:
  wire::LeaseDone compute(wire::Lease& lease, const Payload& payload);

  const LoadedJob& job_;
  ProgramContext place_;
  std::unique_ptr<Runner> runner_;
  std::optional<wire::BatchId> batch_;
  bool corrupted_ = false;
};

}  // namespace dicemill
