#pragma once

#include <map>

#include "common/protocol/messages.hpp"
#include "worker/owner/processes.hpp"

namespace dicemill {

/// The farms' share of this host's CPUs. Workers, brokers and submitters that we can see are
/// measured, whatever their farm; workers in other containers report through our broker.
class Neighbours {
 public:
  /// Only time on these CPUs counts.
  explicit Neighbours(Cpus cpus) : cpus_(std::move(cpus)) {}

  /// Looks for processes that have started since the last search.
  void search();
  void hear(const wire::Usage& usage, TimePoint now);

  /// The cores that they and we have used since the last call, which was `seconds` ago.
  double cores_used(double seconds, TimePoint now);
  /// Our own processes and theirs.
  [[nodiscard]] Processes processes() const;

 private:
  struct Seen {
    std::uint32_t mark = 0;
    double cpu_seconds = 0;
  };
  struct Heard {
    wire::Usage last;
    TimePoint expiry;
    /// In cores, between its last three reports.
    double rate = 0;
    double earlier_rate = 0;
  };

  /// The CPU time that it has used here since the last call; nothing once it is gone.
  std::optional<double> advance(pid_t process, Seen& seen) const;

  Cpus cpus_;
  std::map<pid_t, Seen> seen_;
  std::map<std::uint64_t, Heard> heard_;
};

/// The instance number for a worker's Hello. It ends in the `process_mark`, so that a neighbour
/// that both sees the process and gets its reports counts it once.
std::uint64_t new_worker_instance();

}  // namespace dicemill
