#include "broker/transport/sessions.hpp"

#include <algorithm>

namespace dicemill {

void Sessions::open(const PeerId& peer, const wire::Hello& hello) {
  if (!hello.streams) return;
  outflows_.try_emplace(
      peer,
      [this, peer](std::string_view frame) { return listener_.send(Port::control, peer, frame); },
      hello.role == Role::worker ? workers_buckets_ : std::make_shared<Outflow::Buckets>());
}

void Sessions::close(const PeerId& peer) {
  assemblers_.erase(peer);
  outflows_.erase(peer);
  closings_.erase(peer);
  throttled_.erase(peer);
}

void Sessions::send(const PeerId& peer, const wire::Message& message, TimePoint now) {
  if (const auto* closing = std::get_if<wire::CloseBatch>(&message)) {
    return closings_[peer].push_back(*closing);
  }
  if (const auto waiting = closings_.extract(peer)) {
    for (const wire::CloseBatch& closing : waiting.mapped()) send_now(peer, closing, now);
  }
  send_now(peer, message, now);
}

void Sessions::send_now(const PeerId& peer, const wire::Message& message, TimePoint now) {
  // An impostor under the routing id of a broken session must still be told to rejoin.
  const auto outflow = outflows_.find(peer);
  if (outflow != outflows_.end() && !std::holds_alternative<wire::Rejoin>(message)) {
    outflow->second.send(message, now);
    return check(peer, outflow->second);
  }
  const bool sent = wire::send_in_frames(
      message, [&](std::string_view frame) { return listener_.send(Port::control, peer, frame); });
  if (!sent) unreachable_.push_back(peer);
}

std::optional<wire::Message> Sessions::add(const PeerId& peer, const wire::Part& part) {
  if (wire::wants_answer(part)) send(peer, wire::PartTaken{}, Clock::now());
  return assemblers_[peer].add(part);
}

void Sessions::hear(const PeerId& peer, const wire::Message& message, TimePoint now) {
  const auto outflow = outflows_.find(peer);
  if (outflow == outflows_.end()) return;
  outflow->second.hear(message, now);
  check(peer, outflow->second);
}

void Sessions::flush(TimePoint now) {
  std::vector<PeerId> due;
  for (const auto& [peer, time] : throttled_) {
    if (time <= now) due.push_back(peer);
  }
  if (due.empty()) return;
  // Whoever is first may use up a limit that they share.
  const auto first = static_cast<std::ptrdiff_t>(++flushes_ % due.size());
  std::rotate(due.begin(), due.begin() + first, due.end());
  for (const PeerId& peer : due) {
    Outflow& outflow = outflows_.at(peer);
    outflow.flush(now);
    check(peer, outflow);
  }
}

TimePoint Sessions::deadline() const {
  TimePoint first = TimePoint::max();
  for (const auto& [peer, time] : throttled_) first = std::min(first, time);
  return first;
}

std::optional<PeerId> Sessions::take_unreachable() {
  if (unreachable_.empty()) return std::nullopt;
  PeerId peer = std::move(unreachable_.back());
  unreachable_.pop_back();
  return peer;
}

void Sessions::check(const PeerId& peer, const Outflow& outflow) {
  if (outflow.is_broken()) unreachable_.push_back(peer);
  if (outflow.is_broken() || outflow.deadline() == TimePoint::max()) {
    throttled_.erase(peer);
  } else {
    throttled_[peer] = outflow.deadline();
  }
}

}  // namespace dicemill
