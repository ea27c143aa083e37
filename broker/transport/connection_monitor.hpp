#pragma once

#include <map>
#include <vector>

#include "common/base/log.hpp"
#include "common/protocol/transport/listener.hpp"

namespace dicemill {

/// Sees to a broker's file descriptors: how many workers they allow, and whose have closed.
class ConnectionMonitor {
 public:
  /// Raises the process's limit as far as it may.
  explicit ConnectionMonitor(Log log);

  /// Whether another worker may join so many. If not, the log says so.
  bool has_room(std::size_t workers, TimePoint now);

  /// A peer's greeting.
  void note(const Listener::Frame& hello, TimePoint now);
  void note(const Listener::Doings& doings, TimePoint now);

  /// The peers whose connections seem to have closed: a message to each will tell.
  std::vector<PeerId> take_due_probes(TimePoint now);
  [[nodiscard]] TimePoint deadline() const;

 private:
  void suspect(const PeerId& peer, TimePoint now);
  void complain(const std::string& consequence, TimePoint now);

  Log log_;
  /// The last that said hello on each.
  std::map<int, PeerId> peers_by_descriptor_;
  std::multimap<TimePoint, PeerId> probes_;
  TimePoint next_complaint_;
};

}  // namespace dicemill
