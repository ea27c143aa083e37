#pragma once

#include <string>
#include <vector>

namespace dicemill {

/// Something that can run models: this host's CPU, or one OpenCL device.
struct Device {
  /// "cpu", or "opencl:PLATFORM:INDEX". The indices hold only for the process that found them: a
  /// driver that fails to start in another one changes the order.
  std::string id;
  /// What its maker calls it.
  std::string name;
  /// What a variant may need: "cpu" and each level that it runs ("x86-64-v2", ...), or "opencl".
  std::vector<std::string> tags;
  /// False for the CPU, and for an OpenCL device that is only the CPU again.
  bool is_gpu = false;
  /// Why it cannot be used; empty if it can.
  std::string left_out;
  /// Names an OpenCL device in any process, and tells it from other cards of the same name.
  std::string identity;
};

/// This host's CPU. A `level` ("x86-64-v3") hides the levels above it; one that this CPU lacks is
/// an InputError.
Device find_cpu(const std::string& level = {});

/// The cores that this process may use.
unsigned available_cores();

/// Every OpenCL device, usable or not. This loads the drivers, which can be slow, large, or crash:
/// call it only in a child process.
std::vector<Device> find_opencl_devices();

/// The id, in this process, of the OpenCL device with this identity. It loads the drivers too, and
/// throws an Error if none of them offers that device.
std::string opencl_id_of(const std::string& identity);

}  // namespace dicemill
