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
  /// Some GPU reports only its total use, so others' use can be seen only if we pause our own work.
  bool hidden = false;
};

/// Measures others' use of this machine's GPUs: through NVIDIA's library, the kernel's accounts of
/// DRM clients, and amdgpu's total. A GPU that is suspended is idle, and is not asked, since that
/// would wake it.
class GpuSensor {
 public:
  explicit GpuSensor(fs::path root, std::string nvml_library = Nvml::usual_library);

  /// The use since the last call, apart from that of the `farms` processes. `computing` says that
  /// we have used a GPU lately.
  GpuUse measure(const Processes& farms, bool computing, TimePoint now);

  /// Lets go of the GPUs, so that they can sleep until the next `measure`.
  void rest();

  /// Names the sources that have given readings; empty if none has.
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  struct Client {
    pid_t process = 0;
    /// Its GPU's folder in /sys.
    fs::path card;
  };
  /// How long an engine has worked for a client, and a clock in the same unit.
  struct EngineTime {
    double busy = 0;
    double clock = 0;
  };

  std::vector<Nvml::Use> ask_nvml();
  void find_clients();
  void read_engine_times(const std::string& facts, double nanoseconds);
  double clients_share(const Processes& farms, TimePoint now);

  fs::path root_;
  std::string nvml_library_;
  std::optional<Nvml> nvml_;
  /// By the fdinfo file of each open GPU that we may look at.
  std::map<fs::path, Client> clients_;
  TimePoint next_search_;
  /// By engine and client.
  std::map<std::pair<std::string, double>, EngineTime> engine_times_;
  std::string source_;
};

}  // namespace dicemill
