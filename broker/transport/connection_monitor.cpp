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
  complain(fmt::format("workers beyond {} have to wait", workers), now);
  return false;
}

void ConnectionMonitor::note(const Listener::Frame& hello, TimePoint now) {
  // We may not have heard yet that the one before has closed.
  const PeerId earlier = std::exchange(peers_by_descriptor_[hello.descriptor], hello.peer);
  if (!earlier.empty()) suspect(earlier, now);
}

void ConnectionMonitor::note(const Listener::Doings& doings, TimePoint now) {
  for (const int descriptor : doings.closed) {
    const auto peer = peers_by_descriptor_.find(descriptor);
    if (peer != peers_by_descriptor_.end()) suspect(peer->second, now);
  }
  if (doings.turned_away > 0) complain("new connections are closed at once", now);
}

// Its last words are read first, and the first probe may still get through.
void ConnectionMonitor::suspect(const PeerId& peer, TimePoint now) {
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

void ConnectionMonitor::complain(const std::string& consequence, TimePoint now) {
  if (now < next_complaint_) return;
  next_complaint_ = now + std::chrono::minutes(1);
  log_(fmt::format(
      "out of file descriptors (the limit is {}): {}; raise `ulimit -Hn`, or a service's "
      "LimitNOFILE",
      descriptor_limit(), consequence));
}

}  // namespace dicemill
