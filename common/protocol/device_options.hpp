#pragma once

#include <string>

namespace dicemill {

/// Which of a host's devices a worker uses.
struct DeviceOptions {
  /// 0: every core that the worker may use.
  unsigned threads = 0;
  /// "cpu"; "opencl" (every GPU, or else the other OpenCL devices); empty for the CPU and every
  /// GPU.
  std::string device;
  /// Hides the CPU's levels above this one, such as "x86-64-v3"; empty for none.
  std::string cpu_level;

  /// False if the user chose nothing.
  [[nodiscard]] bool any() const { return threads != 0 || !device.empty() || !cpu_level.empty(); }
};

}  // namespace dicemill
