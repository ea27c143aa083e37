#pragma once

#include "common/protocol/codec.hpp"
#include "common/protocol/transport/dialer.hpp"

namespace dicemill {

/// A peer that says only what the test tells it to, and so sends no heartbeat.
class BarePeer {
 public:
  explicit BarePeer(const Token& token, Port port = Port::control)
      : dialer_(network_, token, port) {}

  void send(const wire::Message& message) {
    wire::send_in_frames(message, [this](std::string_view frame) { return dialer_.send(frame); });
  }
  void send_bytes(const std::string& bytes) { dialer_.send(bytes); }

  std::optional<wire::Message> next(TimePoint deadline) {
    while (Clock::now() < deadline) {
      if (const auto frame = dialer_.receive()) return wire::decode(*frame);
      while (const auto mishap = dialer_.next_mishap()) {
        was_disconnected_ |= mishap == Dialer::Mishap::disconnected;
      }
      Waiting waiting;
      dialer_.add_to(waiting);
      waiting.until(deadline);
      waiting.wait();
    }
    return std::nullopt;
  }
  /// As far as `next` has seen.
  [[nodiscard]] bool was_disconnected() const { return was_disconnected_; }

  template <typename Body>
  std::optional<Body> find(Duration patience) {
    const TimePoint deadline = Clock::now() + patience;
    while (const auto message = next(deadline)) {
      if (const auto* body = std::get_if<Body>(&*message)) return *body;
    }
    return std::nullopt;
  }

  template <typename Body>
  Body await() {
    if (auto body = find<Body>(std::chrono::seconds(30))) return *body;
    throw Error("no '{}' came", wire::type_name(Body{}));
  }

  wire::Lease take_a_lease() {
    send(wire::Hello{
        .role = Role::worker, .instance = 1, .name = "bare", .version = DICEMILL_VERSION});
    send(wire::AddDevice{"cpu", "", {"cpu"}});
    send(wire::JobLoaded{await<wire::LoadJob>().job, "cpu"});
    return await<wire::Lease>();
  }

 private:
  Network network_;
  Dialer dialer_;
  bool was_disconnected_ = false;
};

}  // namespace dicemill
