#pragma once

#include <future>
#include <memory>

#include "sampler/estimates/derived.hpp"
#include "sampler/rounds/farm_rounds.hpp"
#include "sampler/rounds/local_rounds.hpp"

namespace dicemill {

/// A job's model, compiled and on its way to the devices. It serves one run at a time, and can be
/// kept for later runs of the same model.
class LoadedModel {
 public:
  /// Any `stored` files stand in for those on the disk. The access must outlive this.
  /// It takes over the executor of an `earlier` model, if one is given.
  LoadedModel(FarmAccess& access, const Job& job, const SourceFiles& stored, bool has_run_file,
              std::unique_ptr<LoadedModel> earlier = nullptr);

  /// For a compiled model: whether it can serve this job too, which may have other values for its
  /// parameters.
  bool fits(const Job& job, const SourceFiles& stored);
  /// Whether this job has the same source, perhaps with other bounds, inputs or tables.
  [[nodiscard]] bool resembles(const Job& job) const {
    return job.model.source == job_.model.source && job.model.expression == job_.model.expression;
  }

  /// Before each run. Throws an Error if a farm is needed at once, and cannot be had.
  Backend begin_run(bool has_run_file);
  FarmRounds& farm() { return *farm_; }
  [[nodiscard]] const DerivedValues& derived() const { return derived_; }
  [[nodiscard]] SourceFiles sources() const {
    return compiled_ ? compiled_->sources() : SourceFiles{};
  }

 private:
  [[nodiscard]] bool starts_locally(bool has_run_file) const;
  [[nodiscard]] std::unique_ptr<LocalRounds> local_rounds_after(LoadedModel* earlier) const;
  [[nodiscard]] std::future<void> build_stages_ahead() const;
  void check_fits_opencl() const;

  FarmAccess& access_;
  Job job_;
  std::shared_ptr<void> python_;
  std::future<void> stages_;
  std::unique_ptr<LocalRounds> local_;
  /// Null if the model is the user's own programs.
  std::unique_ptr<const CompiledModel> compiled_;
  DerivedValues derived_;
  std::unique_ptr<FarmRounds> farm_;
};

}  // namespace dicemill
