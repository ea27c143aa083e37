#pragma once

#include <map>
#include <optional>
#include <string>

#include "worker/owner/nvml.hpp"
#include "worker/owner/processes.hpp"

namespace dicemill {

struct GpuUse {
  /// The largest share of any GPU's time that is known to have gone to others.
  double foreign = 0;
  /// Some GPU tells only its total, which our own work hides; a pause would show it.
  bool hidden = false;
};

/// Measures others' use of this machine's GPUs: through NVIDIA's library, the kernel's accounts of
/// DRM clients, and amdgpu's total.
class GpuSensor {
 public:
  explicit GpuSensor(fs::path root, const std::string& nvml_library = "libnvidia-ml.so.1");

  /// Since the last call. `farms` are not others; `computing` says that we have used a GPU lately.
  GpuUse measure(const Processes& farms, bool computing, TimePoint now);

  /// Who has told us anything; empty if nobody has.
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  void find_clients();
  double clients_share(const Processes& farms, double seconds);

  fs::path root_;
  Nvml nvml_;
  /// The fdinfo file of each open GPU that we may look at, and its process.
  std::map<fs::path, pid_t> clients_;
  TimePoint next_search_;
  /// In nanoseconds, by engine and client.
  std::map<std::pair<std::string, double>, double> engine_times_;
  TimePoint measured_;
  std::string source_;
};

}  // namespace dicemill
