#pragma once

#include "common/protocol/transport/waiting.hpp"
#include "worker/owner/processes.hpp"

namespace dicemill {

/// Tells a hung executor from a slow or starved one. It is hung if neither it nor a descendant uses
/// any CPU time, or waits for any.
class HangDetector {
 public:
  explicit HangDetector(Duration patience) : patience_(patience) {}

  /// Call it regularly while the executor owes an answer.
  bool is_hung(pid_t supervisor, TimePoint now);
  /// Call it when the executor has answered, or is not allowed to run.
  void reset();

  [[nodiscard]] Duration patience() const { return patience_; }
  void add_to(Waiting& waiting) const;

 private:
  Duration patience_;
  std::optional<TimePoint> next_look_;
  double cpu_seconds_ = -1;
  int still_looks_ = 0;
};

}  // namespace dicemill
