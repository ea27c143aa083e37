#include "dicemill/farm.hpp"

#include <unistd.h>

#include <iostream>

#include "api/farm_options.hpp"
#include "api/map/map.hpp"
#include "api/submitted.hpp"
#include "common/base/text.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/job/python_process.hpp"
#include "sampler/run/job_runner.hpp"

namespace dicemill {

void say_on_stderr(const std::string& text) { std::cerr << printable(text, true) + '\n'; }

std::shared_ptr<FarmAccess> access_for(const FarmOptions& options) {
  auto access = std::make_shared<FarmAccess>();
  access->token = named_farm(options.farm);
  access->devices = {options.threads, options.device, options.cpu_level};
  access->program = options.program;
  access->tell = options.tell ? options.tell : say_on_stderr;
  access->ready_python = options.ready_python ? options.ready_python : ready_in_python;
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
    : process_(getpid()),
      access_(access_for(options)),
      runner_(std::make_unique<JobRunner>(*access_)) {}

Farm::~Farm() {
  if (getpid() == process_) return;
  // The helpers are the parent's, and the threads that would be joined do not exist here.
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): a destructor can do nothing about it.
  static auto& inherited = *new std::vector<std::shared_ptr<void>>();
  inherited.insert(inherited.end(), {std::move(runner_), std::move(access_)});
}

// It would take the answers that are meant for its parent.
void Farm::refuse_forked_process() const {
  if (getpid() != process_)
    throw Error("a Farm cannot be used after a fork; make a new one in the child");
}

JobResult Farm::run(Job job, const RunControl& control) {
  refuse_forked_process();
  return runner_->run(checked_job(std::move(job)), control);
}

JobResult Farm::resume(const fs::path& run_file, const Goal& changes, const RunControl& control) {
  refuse_forked_process();
  if (!control.run_file.empty()) throw InputError("a resumed run keeps its file; drop `run_file`");
  if (!control.reuse.empty()) throw InputError("a resumed run has its own calls; drop `reuse`");
  check_goal(changes);
  return runner_->resume(run_file, changes, control);
}

std::string Farm::submit(Job job, const SubmitOptions& options) {
  refuse_forked_process();
  return submit_job(*access_, *runner_, checked_job(std::move(job)), options);
}

std::vector<SubmittedJob> Farm::jobs(bool only_mine) { return list_jobs(*access_, only_mine); }

JobResult Farm::fetch(const std::string& id, const FetchOptions& options) {
  return fetch_job(*access_, id, options);
}

void Farm::cancel(const std::string& job) { cancel_job(*access_, job); }

void Farm::samples(const fs::path& run_file, const SampleRequest& request,
                   const std::function<void(const Samples&)>& take) {
  refuse_forked_process();
  runner_->samples(run_file, request, take);
}

void Farm::samples(const JobResult& run, const SampleRequest& request,
                   const std::function<void(const Samples&)>& take) {
  if (!run.run_file.empty()) return samples(run.run_file, request, take);
  refuse_forked_process();
  runner_->samples(run, request, take);
}

MapTotals Farm::map(const MapJob& job) {
  refuse_forked_process();
  return run_map(*access_, job);
}

TaskFarm Farm::tasks(const TaskProgram& program, const TaskOptions& options) {
  refuse_forked_process();
  if (options.farm || options.threads != 0 || !options.device.empty() || options.tell) {
    throw InputError(
        "tasks take `farm`, `threads`, `device` and `tell` from their Farm; drop them");
  }
  return {access_, program, options};
}

}  // namespace dicemill
