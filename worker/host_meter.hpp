#pragma once

#include <optional>

#include "common/protocol/telemetry.hpp"
#include "worker/owner/load_sensor.hpp"

namespace dicemill {

/// Turns a worker's readings into what it tells the broker of its machine.
class HostMeter {
 public:
  /// `root` holds proc/ and sys/.
  explicit HostMeter(fs::path root);

  /// `load` is that since the last call, or empty if the kernel does not report it. Returns whether
  /// the `figures` have changed enough to be sent, which they do once a second at most.
  bool take(const std::optional<Load>& load, TimePoint now);
  [[nodiscard]] const wire::HostLoad& figures() const { return figures_; }

 private:
  fs::path root_;
  std::uint64_t cpus_;
  std::uint64_t cores_;
  wire::HostLoad figures_;
  /// In CPU seconds, from `began_` to `read_`.
  double own_ = 0;
  double foreign_ = 0;
  TimePoint began_;
  TimePoint read_;
};

}  // namespace dicemill
