#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dicemill {

/// Sees what this program asks of its OpenCL driver, for as long as it lives. It must be older than
/// the runner that it watches.
class DriverSpy {
 public:
  /// One run of a model's kernel.
  struct Launch {
    std::size_t work_items = 0;
    std::size_t group_size = 0;
    /// It was queued before the host had waited for the one before it.
    bool overlaps = false;
    /// By the device's own clock. Known once the host has waited for it.
    double seconds = 0;
    /// The DM_PROPOSALS that its kernel was built for.
    int proposals = 0;
  };

  struct Seen {
    std::vector<Launch> launches;
    /// To and from the device.
    std::size_t bytes = 0;
    /// Calls that left the waiting to the driver, which may spin.
    std::size_t blocking_calls = 0;
  };

  /// With `gpu_compute_units`, every device passes for a GPU of that size, without a display.
  explicit DriverSpy(unsigned gpu_compute_units = 0);
  DriverSpy(const DriverSpy&) = delete;
  DriverSpy& operator=(const DriverSpy&) = delete;
  ~DriverSpy();

  /// From now on builds in these languages ("CL1.2") fail, as NVIDIA's do for a model with more
  /// than 64 KiB of constants.
  static void run_out_of_constant_memory(std::vector<std::string> languages);

  /// What happened since the last call. No launch may be under way.
  static Seen take();
};

}  // namespace dicemill
