#pragma once

#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/process.hpp"
#include "common/protocol/transport/waiting.hpp"
#include "kernels/device.hpp"

namespace dicemill {

/// Looks for OpenCL devices in a child process, since a driver may be slow, large, or crash.
/// The child has no sandbox, so that NVIDIA's driver can make its device files, and so that we can
/// name the devices that a sandbox hides.
class OpenclSearch {
 public:
  /// `program` is `dicemill`.
  explicit OpenclSearch(const fs::path& program = own_program());

  /// Whether `finish` would not wait.
  [[nodiscard]] bool is_over() const;
  void add_to(Waiting& waiting) const;

  /// Every device, usable or not. Waits for the child; throws an Error if it crashed or hangs.
  std::vector<Device> finish();

 private:
  [[nodiscard]] int descriptor() const { return running_.read_end.get(); }

  TimePoint deadline_;
  Pipe running_;
  Capture found_;
  Capture printed_;
  Child child_;
};

/// What the child of an OpenclSearch does.
void report_opencl_devices();

/// The OpenCL devices that `--device` (which is `choice`) asks for, among those found. Those that
/// were passed over are returned too, with the reason in `left_out`.
std::vector<Device> choose_opencl_devices(std::vector<Device> found, const std::string& choice);

}  // namespace dicemill
