#pragma once

#include <functional>
#include <string>

#include "common/base/os/files.hpp"

namespace dicemill {

/// Where one copy of a user's program runs.
struct ProgramContext {
  /// "cpu", or "opencl:PLATFORM:DEVICE".
  std::string device = "cpu";
  /// For this copy.
  unsigned threads = 1;
  /// This copy's own, with the job's files in it.
  fs::path folder;
  /// A descriptor that is readable once the range at hand is no longer wanted.
  int cancel = -1;
  /// Which of the job's copies in this executor it is.
  unsigned copy = 0;
  /// Asked when descriptors or processes have run out. True if this copy is to give up its range,
  /// and leave what it holds to the other copies.
  std::function<bool()> gives_way = [] { return false; };

  /// The OpenCL indices; empty on the CPU.
  [[nodiscard]] std::string platform_index() const {
    const std::size_t start = device.find(':') + 1;
    return start == 0 ? "" : device.substr(start, device.rfind(':') - start);
  }
  [[nodiscard]] std::string device_index() const {
    const std::size_t start = device.rfind(':') + 1;
    return start == 0 ? "" : device.substr(start);
  }
};

}  // namespace dicemill
