#pragma once

#include <string>
#include <vector>

namespace dicemill {

/// Something that can run models: this host's CPU, or one OpenCL device.
struct Device {
  /// "cpu", or "opencl:PLATFORM:INDEX". Enough to open the device in another process.
  std::string id;
  /// What its maker calls it.
  std::string name;
  /// What a variant may need: "cpu" and each level that it runs ("x86-64-v2", ...), or "opencl".
  std::vector<std::string> tags;
  /// False for the CPU, and for an OpenCL device that is only the CPU again.
  bool is_gpu = false;
  /// Why it cannot be used; empty if it can.
  std::string left_out;
};

/// This host's CPU. A `level` ("x86-64-v3") hides the levels above it; one that this CPU lacks is
/// an InputError.
Device find_cpu(const std::string& level = {});

/// The cores that this process may use.
unsigned available_cores();

/// Every OpenCL device, usable or not. This loads the drivers, which can be slow, large, or crash:
/// call it only in a child process.
std::vector<Device> find_opencl_devices();

}  // namespace dicemill
