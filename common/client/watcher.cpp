#include "common/client/watcher.hpp"

namespace dicemill {

wire::Snapshot query_status(const Token& token) {
  Network network;
  BrokerLink link(network, token, {.role = Role::watch});
  link.join();
  link.send(wire::StatusQuery{});
  while (true) {
    while (auto event = link.next()) {
      auto* message = std::get_if<wire::Message>(&*event);
      if (message == nullptr) throw Error("{}", std::get<BrokerLink::Trouble>(*event).text);
      if (auto* snapshot = std::get_if<wire::Snapshot>(message)) return std::move(*snapshot);
    }
    Waiting waiting;
    link.add_to(waiting);
    waiting.wait();
  }
}

Watcher::Watcher(const Token& token, Start start)
    : token_(token), link_(network_, token, {.role = Role::watch}) {
  if (start == Start::now) link_.join();
}

std::optional<Watcher::News> Watcher::next(TimePoint deadline, int wake) {
  while (!is_readable(wake)) {
    if (auto news = poll()) return news;
    if (Clock::now() >= deadline) break;
    Waiting waiting;
    waiting.on_readable(wake);
    link_.add_to(waiting);
    if (subscription_) subscription_->add_to(waiting);
    waiting.until(deadline);
    waiting.wait();
  }
  return std::nullopt;
}

std::optional<Watcher::News> Watcher::poll() {
  while (auto event = link_.next()) {
    if (auto* trouble = std::get_if<BrokerLink::Trouble>(&*event)) {
      subscription_.reset();
      has_snapshot_ = false;
      return std::move(*trouble);
    }
  }
  if (!link_.joined()) return std::nullopt;
  if (!subscription_) subscription_.emplace(network_, token_, Port::telemetry);
  while (const auto frame = subscription_->receive()) {
    wire::Message message = wire::decode(*frame);
    if (auto* snapshot = std::get_if<wire::Snapshot>(&message)) {
      has_snapshot_ = true;
      return std::move(*snapshot);
    }
    // What happened before the first snapshot shows in it.
    auto* happening = std::get_if<wire::Event>(&message);
    if (happening != nullptr && has_snapshot_) return std::move(*happening);
  }
  return std::nullopt;
}

}  // namespace dicemill
