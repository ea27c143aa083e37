#pragma once

#include <map>
#include <vector>

#include "common/base/log.hpp"
#include "common/protocol/transport/listener.hpp"

namespace dicemill {

/// Watches a broker's file descriptors: how many workers they allow, and whose connection has
/// closed.
class ConnectionMonitor {
 public:
  /// Raises the process's limit as far as it may.
  explicit ConnectionMonitor(Log log);

  /// Whether there is room for one more than this many workers. If not, the log says so.
  bool has_room(std::size_t workers, TimePoint now);

  /// Records the descriptor on which a peer has said hello.
  void note(const Listener::Frame& hello, TimePoint now);
  void note(const Listener::Doings& doings, TimePoint now);

  /// The peers whose connections seem to have closed: a message to each will tell.
  std::vector<PeerId> take_due_probes(TimePoint now);
  [[nodiscard]] TimePoint deadline() const;

 private:
  void schedule_probes(const PeerId& peer, TimePoint now);
  void warn_of_limit(const std::string& consequence, TimePoint now);

  Log log_;
  /// The peer that last said hello on each descriptor.
  std::map<int, PeerId> peers_by_descriptor_;
  std::multimap<TimePoint, PeerId> probes_;
  TimePoint next_warning_;
};

}  // namespace dicemill
