#include "dicemill/farm.hpp"

#include <iostream>

#include "api/farm_options.hpp"
#include "api/map/map.hpp"
#include "common/base/text.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/run/job_runner.hpp"

namespace dicemill {

void say_on_stderr(const std::string& text) { std::cerr << printable(text, true) + '\n'; }

std::shared_ptr<FarmAccess> access_for(const FarmOptions& options) {
  auto access = std::make_shared<FarmAccess>();
  access->token = named_farm(options.farm);
  access->devices = {options.threads, options.device, options.cpu_level};
  access->program = options.program;
  access->tell = options.tell ? options.tell : say_on_stderr;
  if (access->token && access->devices.any()) {
    throw InputError(
        R"(`threads`, `device` and `cpu_level` are for a private farm; drop them, or set `farm` to "")");
  }
  if (!options.device.empty() && options.device != "cpu" && options.device != "opencl") {
    throw InputError("`device` must be cpu or opencl, not '{}'", printable(options.device));
  }
  return access;
}

Farm::Farm(const FarmOptions& options)
    : access_(access_for(options)), runner_(std::make_unique<JobRunner>(*access_)) {}

Farm::~Farm() = default;

JobResult Farm::run(Job job, const RunControl& control) {
  return runner_->run(checked_job(std::move(job)), control);
}

JobResult Farm::resume(const fs::path& run_file, const Goal& changes, const RunControl& control) {
  if (!control.run_file.empty()) throw InputError("a resumed run keeps its file; drop `run_file`");
  check_goal(changes);
  return runner_->resume(run_file, changes, control);
}

MapTotals Farm::map(const MapJob& job) { return run_map(*access_, job); }

TaskFarm Farm::tasks(const TaskProgram& program, const TaskOptions& options) {
  if (options.farm || options.threads != 0 || !options.device.empty() || options.tell) {
    throw InputError(
        "tasks take `farm`, `threads`, `device` and `tell` from their Farm; drop them");
  }
  return {access_, program, options};
}

}  // namespace dicemill
