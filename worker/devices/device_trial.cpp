#include "worker/devices/device_trial.hpp"

#include <fcntl.h>

#include <sstream>

#include "kernels/cpu/cpu_runner.hpp"
#include "kernels/layout.hpp"
#include "kernels/opencl/smoke_check.hpp"
#include "kernels/self_test.hpp"
#include "worker/executor/executor.hpp"

namespace dicemill {
namespace {

// Otherwise `--trial` is followed by the path of the compiled self-test.
constexpr const char* smoke_trial = "smoke";
constexpr const char* built_in_trial = "built-in";

Command trial_command(const fs::path& program, const ExecutorSettings& settings,
                      const TrialOptions& options) {
  std::string trial = options.self_test ? built_in_trial : smoke_trial;
  if (!options.cpu_code.empty()) trial = fs::absolute(options.cpu_code);
  Command command = executor_command(program, settings);
  command.arguments.insert(command.arguments.end(), {"--trial", trial});
  return command;
}

std::unique_ptr<Runner> load_compiled_self_test(const fs::path& code, unsigned threads) {
  const Model model = self_test_model();
  const Capture data;
  write_all(data.descriptor(), data_of(model));
  return load_cpu_runner(Layout(model).shape, code, data.path(), threads);
}

}  // namespace

DeviceTrial::DeviceTrial(const fs::path& program, const ExecutorSettings& settings,
                         const TrialOptions& options)
    : is_sandboxed_(settings.confinement.sandbox),
      uses_opencl_(settings.device != "cpu"),
      patience_(std::chrono::minutes(options.self_test ? 5 : 1)),
      deadline_(Clock::now() + patience_),
      executor_(trial_command(program, settings, options)) {}

std::optional<TrialResult> DeviceTrial::poll() {
  if (const auto message = executor_.receive()) {
    TrialResult result;
    if (const auto* done = std::get_if<wire::LeaseDone>(&*message)) {
      std::istringstream(done->result) >> result.fingerprint >> result.samples_per_second;
    }
    return result;
  }
  if (const auto cause = executor_.death()) return failed(*cause);
  if (Clock::now() < deadline_) return std::nullopt;
  return failed(fmt::format("it did not answer within {:g} s", in_seconds(patience_)));
}

TrialResult DeviceTrial::failed(const std::string& cause) const {
  if (!is_sandboxed_) return {"it fails its test: " + cause};
  return {fmt::format("it fails in the sandbox: {}{}", cause,
                      uses_opencl_ ? "; if its driver needs more files, name them with "
                                     "--allow-read, or else try --no-sandbox"
                                   : "")};
}

void DeviceTrial::add_to(Waiting& waiting) const {
  executor_.add_to(waiting);
  waiting.until(deadline_);
}

TrialResult DeviceTrial::finish() {
  while (true) {
    if (auto result = poll()) return std::move(*result);
    Waiting waiting;
    add_to(waiting);
    waiting.wait();
  }
}

void run_device_trial(const ExecutorSetup& setup, const std::string& trial) {
  fcntl(executor_socket, F_SETFD, FD_CLOEXEC);
  run_under_supervisor(setup, [&] {
    const std::string device = setup.own_device_id("cpu");
    std::unique_ptr<Runner> runner;
    wire::LeaseDone done;
    if (trial == smoke_trial) {
      run_smoke_check(device);
    } else {
      runner = trial == built_in_trial ? load_built_in_self_test(device)
                                       : load_compiled_self_test(trial, setup.threads);
      done.result = self_test_fingerprint(*runner);
      done.result += fmt::format(" {}", self_test_speed(*runner));
    }
    MessageStream(Descriptor(executor_socket)).send(done);
    _exit(0);  // drivers have been known to crash while they unload
  });
}

}  // namespace dicemill
