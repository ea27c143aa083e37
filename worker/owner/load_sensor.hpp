#pragma once

#include <map>
#include <optional>

#include "worker/owner/neighbours.hpp"

namespace dicemill {

struct Load {
  /// The cores that were spent on anything but a farm's work.
  double foreign = 0;
  /// The share of each CPU's time that went to work at normal priority, which ours is not.
  std::map<int, double> by_cpu;
  /// The cores that were spent on a farm's work.
  double own = 0;
};

/// Measures the load on the CPUs that we may use. /proc/stat shows the whole host, also from
/// inside a container.
class LoadSensor {
 public:
  /// A `report_only` sensor's readings make no worker yield, so it measures the farms' share less
  /// often if they have many processes.
  LoadSensor(const fs::path& root, Cpus cpus, TimePoint now, bool report_only = false);

  /// Since the last call; nothing if the kernel does not tell.
  std::optional<Load> measure(TimePoint now);
  [[nodiscard]] Neighbours& neighbours() { return neighbours_; }

 private:
  /// In seconds since the boot.
  struct CpuTimes {
    double unused = 0;
    double normal = 0;
    double all = 0;
  };
  [[nodiscard]] std::map<int, CpuTimes> read_times() const;
  void update_farms_share(TimePoint now);
  void search_for_farms(double foreign, TimePoint now);

  fs::path file_;
  Cpus cpus_;
  Neighbours neighbours_;
  std::map<int, CpuTimes> times_;
  TimePoint measured_;
  bool report_only_;
  /// In cores.
  double farms_ = 0;
  TimePoint farms_measured_;
  TimePoint farms_due_;
  /// The load that the last search for neighbours has not explained.
  double unexplained_ = 0;
  TimePoint searched_;
  Duration search_rest_{};
};

}  // namespace dicemill
