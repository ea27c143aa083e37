#include "cli/flags/device_flags.hpp"

#include "common/base/error.hpp"
#include "common/base/units.hpp"

namespace dicemill {

DeviceFlags::DeviceFlags(Flags& flags)
    : threads_(&flags.option("--threads", "N", "Use this many of the CPU's cores (default: all)")),
      device_(&flags.option("--device", "cpu|opencl",
                            "Use this kind of device only (default: the CPU and every GPU)")),
      cpu_level_(&flags.option("--cpu-level", "LEVEL",
                               "Use no instructions above this level, such as x86-64-v3")) {}

DeviceOptions DeviceFlags::options() const {
  DeviceOptions options{.device = device_->value_or(""), .cpu_level = cpu_level_->value_or("")};
  if (const auto& typed = *threads_) {
    constexpr std::uint64_t most_threads = 4096;
    const std::uint64_t threads = parse_count(*typed, "--threads");
    if (threads == 0 || threads > most_threads) {
      throw InputError("--threads must be from 1 to {}, not {}", most_threads, *typed);
    }
    options.threads = static_cast<unsigned>(threads);
  }
  if (device_->has_value() && options.device != "cpu" && options.device != "opencl") {
    throw InputError("--device must be cpu or opencl, not '{}'", options.device);
  }
  return options;
}

}  // namespace dicemill
