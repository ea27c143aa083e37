#include "sampler/run/loaded_model.hpp"

#include <algorithm>

#include "common/base/os/signals.hpp"
#include "kernels/compiler/cpu_build.hpp"
#include "kernels/device.hpp"
#include "sampler/job/sections/function.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/rounds/model_rounds.hpp"
#include "sampler/rounds/program_rounds.hpp"
#include "sampler/rounds/round_request.hpp"
#include "sampler/rounds/solver_rounds.hpp"

namespace dicemill {

LoadedModel::LoadedModel(FarmAccess& access, const Job& job, const SourceFiles& stored,
                         bool has_run_file, std::unique_ptr<LoadedModel> earlier)
    : access_(access),
      job_(job),
      python_(runs_as_python(job.model) && access.ready_python
                  ? access.ready_python(job.folder, access.token.has_value())
                  : nullptr),
      stages_(earlier ? std::future<void>() : build_stages_ahead()),
      local_(starts_locally(has_run_file) ? local_rounds_after(earlier.get()) : nullptr),
      compiled_(job.model.programs.empty() ? std::make_unique<CompiledModel>(job_.model, stored)
                                           : nullptr),
      derived_(job_, access.program) {
  if (compiled_ && access.devices.device == "opencl") check_fits_opencl();
}

// A run file accounts for the devices' time, which only a broker measures.
bool LoadedModel::starts_locally(bool has_run_file) const {
  return !access_.token && !has_run_file && access_.devices.device != "opencl" &&
         job_.model.programs.empty() && has_small_sums(job_.model);
}

std::unique_ptr<LocalRounds> LoadedModel::local_rounds_after(LoadedModel* earlier) const {
  if (earlier == nullptr || !earlier->local_) return std::make_unique<LocalRounds>(access_);
  earlier->local_->unload();
  return std::move(earlier->local_);
}

// With nothing cached, this is the slowest step of a local run. If it fails, so will the real
// build, which then says why.
std::future<void> LoadedModel::build_stages_ahead() const {
  if (access_.token || !job_.model.programs.empty() || access_.devices.device == "opencl")
    return {};
  const SignalBlock block;
  return std::async(std::launch::async, [level = access_.devices.cpu_level] {
    build_stages(find_cpu(level).tags.back());
  });
}

void LoadedModel::check_fits_opencl() const {
  if (const auto& obstacle = compiled_->cpu_only()) {
    throw InputError("{}; OpenCL cannot run this model, so change that or drop --device opencl",
                     *obstacle);
  }
}

bool LoadedModel::fits(const Job& job, const SourceFiles& stored) {
  set_parameters(job_.model, job.model.parameters);
  if (job.model != job_.model || job.derived != job_.derived || job.name != job_.name ||
      job.channels != job_.channels) {
    return false;
  }
  const SourceFiles& own = compiled_->sources();
  if (!stored.empty()) return stored == own;
  if (!job.model.source.empty() && !own.contains(source_key(job.model.source))) return false;
  return std::all_of(own.begin(), own.end(), [](const auto& file) {
    return fs::is_regular_file(file.first) && read_file(file.first) == file.second;
  });
}

Backend LoadedModel::begin_run(bool has_run_file) {
  // A run file's accounts begin and end with a job on the farm.
  if (has_run_file || (farm_ && !farm_->is_still_open())) farm_.reset();
  if (!farm_ && compiled_)
    farm_ = std::make_unique<ModelRounds>(access_, job_, *compiled_, has_run_file);
  if (!farm_ && job_.model.is_solver())
    farm_ = std::make_unique<SolverRounds>(access_, job_, has_run_file);
  if (!farm_) farm_ = std::make_unique<ProgramRounds>(access_, job_, has_run_file);
  Backend backend = farm_->backend();
  if (!starts_locally(has_run_file)) {
    farm_->connect();
    return backend;
  }
  if (!local_) local_ = std::make_unique<LocalRounds>(access_);
  local_->use(*compiled_, *farm_);
  return {*local_, backend.compiled, backend.audits, nullptr, backend.is_cancelled};
}

}  // namespace dicemill
