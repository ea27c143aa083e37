#include "worker/executor.hpp"

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "worker/devices.hpp"

namespace dicemill {

CommandAction declare_executor(Flags& flags) {
  const auto& files = flags.option("--files", "DIR", "The worker's cache of files");
  const auto& threads = flags.option("--threads", "N", "The cores to use");
  const auto& idle = flags.flag("--idle", "Run at idle priority");
  return [&]() -> int {
    const auto count = static_cast<unsigned>(parse_count(threads.value_or("1"), "--threads"));
    run_executor(files.value_or("."), idle,
                 [count](const std::string& device, const VariantFiles& variant) {
                   return load_runner(device, count, variant);
                 });
  };
}

CommandAction declare_opencl_search(Flags& /*flags*/) {
  return []() -> int {
    report_opencl_devices();
    _exit(0);  // the answer is out; drivers have been known to crash while they unload
  };
}

}  // namespace dicemill
