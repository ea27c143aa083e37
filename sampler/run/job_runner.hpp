#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "common/client/farm_access.hpp"
#include "dicemill/progress.hpp"
#include "dicemill/result.hpp"
#include "dicemill/samples.hpp"
#include "kernels/compiler/source_files.hpp"

namespace dicemill {

class LoadedModel;

/// Starts and resumes jobs, from any thread, and keeps the latest models loaded. The calls throw
/// an InputError before any work is done, or an Error if the model, the farm or the run file fails.
class JobRunner {
 public:
  /// The access must outlive this.
  explicit JobRunner(FarmAccess& access);
  JobRunner(const JobRunner&) = delete;
  JobRunner& operator=(const JobRunner&) = delete;
  ~JobRunner();

  /// The job has been checked.
  JobResult run(Job job, const RunControl& control);
  /// Makes the run file that `run` would start with, but runs nothing. The job's folder is ready to
  /// be shipped while `send` is called.
  void pack(Job job, const fs::path& reuse, const fs::path& run_file,
            const std::function<void(const Job&)>& send);
  JobResult resume(const fs::path& run_file, const Goal& changes, const RunControl& control);
  void samples(const fs::path& run_file, const SampleRequest& request,
               const std::function<void(const Samples&)>& take);
  /// Of a run with no run file.
  void samples(const JobResult& run, const SampleRequest& request,
               const std::function<void(const Samples&)>& take);

 private:
  std::unique_ptr<LoadedModel> load(const Job& job, const SourceFiles& stored, bool has_run_file);
  void keep(std::unique_ptr<LoadedModel> model);

  FarmAccess& access_;
  std::mutex mutex_;
  /// The latest first.
  std::list<std::unique_ptr<LoadedModel>> idle_;
};

}  // namespace dicemill
