#include "worker/executor/executor.hpp"

#include "cli/commands/commands.hpp"
#include "kernels/cpu/local_service.hpp"
#include "worker/devices/device_trial.hpp"
#include "worker/devices/devices.hpp"

namespace dicemill {

CommandAction declare_executor(Flags& flags) {
  const auto& entries = flags.repeatable("--with", "NAME=VALUE", "A setting from the worker");
  const auto& trial = flags.option("--trial", "KIND", "Test the device, in place of any job");
  return [&]() -> int {
    const ExecutorSetup setup = read_executor_setup(entries);
    if (trial) run_device_trial(setup, *trial);
    run_executor(setup, [&](const std::string& device, const VariantFiles& variant) {
      return load_runner(device, setup.threads, variant);
    });
  };
}

CommandAction declare_local_executor(Flags& /*flags*/) {
  return []() -> int { serve_locally(STDIN_FILENO); };
}

CommandAction declare_opencl_search(Flags& /*flags*/) {
  return []() -> int {
    report_opencl_devices();
    _exit(0);  // the answer is out; drivers have been known to crash while they unload
  };
}

}  // namespace dicemill
