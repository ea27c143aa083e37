#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "worker/devices/device_trial.hpp"
#include "worker/devices/devices.hpp"

namespace dicemill {

/// Finds the OpenCL devices that a worker offers: those that `--device` (which is `choice`) asks
/// for, and that pass a trial in its sandbox, if it has one. A GPU may fail only because its
/// owner has filled its memory, so one that fails is tried again, ever more rarely.
class OpenclSelection {
 public:
  /// `program` is `dicemill`.
  OpenclSelection(fs::path program, std::string choice, Confinement confinement,
                  Duration first_retry = std::chrono::minutes(1));

  /// Once all is known: every device, with `left_out` set for those that are not offered. Later:
  /// those that have passed a further trial. Throws an Error if the search crashed or hangs.
  std::optional<std::vector<Device>> poll();
  void add_to(Waiting& waiting) const;
  /// Waits for what `poll` returns. Throws an Error too once the descriptor `stop` is readable.
  std::vector<Device> finish(int stop);

 private:
  void retry_failed();
  void take_results();
  std::vector<Device> news_in(const std::vector<Device>& chosen);

  fs::path program_;
  std::string choice_;
  Confinement confinement_;
  std::optional<OpenclSearch> search_;
  std::vector<Device> found_;
  /// These are keyed by a device's index in `found_`.
  std::map<std::size_t, DeviceTrial> trials_;
  std::set<std::size_t> passed_;
  std::set<std::size_t> failed_;
  std::set<std::size_t> offered_;
  bool has_reported_ = false;
  Duration retry_after_;
  TimePoint retry_at_ = TimePoint::max();
};

}  // namespace dicemill
