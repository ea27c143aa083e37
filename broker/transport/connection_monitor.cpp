#include "broker/transport/connection_monitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/base/os/process.hpp"

namespace dicemill {

ConnectionMonitor::ConnectionMonitor(Log log) : log_(std::move(log)) { raise_descriptor_limit(); }

// A worker takes a second descriptor for a job's files. The rest is for the broker itself, and for
// submitters and watchers, so that a full farm can still be used.
bool ConnectionMonitor::has_room(std::size_t workers, TimePoint now) {
  constexpr std::size_t usual_rest = 96;
  const std::size_t limit = descriptor_limit();
  if (workers < (limit - std::min(usual_rest, limit * 3 / 4)) / 2) return true;
  warn_of_limit(fmt::format("workers beyond {} have to wait", workers), now);
  return false;
}

void ConnectionMonitor::note(const Listener::Frame& hello, TimePoint now) {
  // We may not have heard yet that the previous connection on this descriptor has closed.
  const PeerId earlier = std::exchange(peers_by_descriptor_[hello.descriptor], hello.peer);
  if (!earlier.empty()) schedule_probes(earlier, now);
}

void ConnectionMonitor::note(const Listener::Doings& doings, TimePoint now) {
  for (const int descriptor : doings.closed) {
    const auto peer = peers_by_descriptor_.find(descriptor);
    if (peer != peers_by_descriptor_.end()) schedule_probes(peer->second, now);
  }
  if (doings.turned_away > 0) warn_of_limit("new connections are closed at once", now);
}

// The delay lets us read the peer's last messages first. There are several probes, since sending
// the first may still succeed.
void ConnectionMonitor::schedule_probes(const PeerId& peer, TimePoint now) {
  for (const int milliseconds : {40, 80, 160}) {
    probes_.emplace(now + std::chrono::milliseconds(milliseconds), peer);
  }
}

std::vector<PeerId> ConnectionMonitor::take_due_probes(TimePoint now) {
  std::vector<PeerId> due;
  while (deadline() <= now) due.push_back(std::move(probes_.extract(probes_.begin()).mapped()));
  return due;
}

TimePoint ConnectionMonitor::deadline() const {
  return probes_.empty() ? TimePoint::max() : probes_.begin()->first;
}

void ConnectionMonitor::warn_of_limit(const std::string& consequence, TimePoint now) {
  if (now < next_warning_) return;
  next_warning_ = now + std::chrono::minutes(1);
  log_(fmt::format(
      "out of file descriptors (the limit is {}): {}; raise `ulimit -Hn`, or a service's "
      "LimitNOFILE",
      descriptor_limit(), consequence));
}

}  // namespace dicemill
