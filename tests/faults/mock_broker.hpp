#pragma once

#include <memory>

#include "common/protocol/codec.hpp"
#include "common/protocol/transport/listener.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {

/// Has a broker's sockets and keys, and says only what the test tells it to, to its latest peer.
class MockBroker {
 public:
  [[nodiscard]] std::string token(Role role) const {
    return format_token(make_token(master, role, address));
  }

  void send(const wire::Message& message) { send_bytes(wire::encode(message)); }
  void send_bytes(const std::string& bytes) { listener_->send(Port::control, peer_, bytes); }
  /// Also on the files port, if the peer has used that.
  void send_everywhere(const std::string& bytes) {
    send_bytes(bytes);
    if (!file_peer_.empty()) listener_->send(Port::files, file_peer_, bytes);
  }

  /// The next message on the control port; nothing if none comes soon.
  std::optional<wire::Message> next() {
    listener_->wait(-1, Clock::now() + std::chrono::milliseconds(10));
    listener_->admit();
    listener_->watch_connections();
    listener_->take_subscriptions();
    while (const auto frame = listener_->receive(Port::files)) file_peer_ = frame->peer;
    const auto frame = listener_->receive(Port::control);
    if (!frame) return std::nullopt;
    wire::Message message = wire::decode(frame->bytes);
    if (std::holds_alternative<wire::Hello>(message)) peer_ = frame->peer;
    return message;
  }

  /// The first message that is `wanted`.
  wire::Message await(const auto& wanted) {
    const TimePoint deadline = Clock::now() + std::chrono::seconds(30);
    while (Clock::now() < deadline) {
      if (auto message = next(); message && wanted(*message)) return std::move(*message);
    }
    throw Error("the peer has stalled or died");
  }
  template <typename Body>
  Body await() {
    return std::get<Body>(
        await([](const wire::Message& message) { return std::holds_alternative<Body>(message); }));
  }

  void welcome() { send(wire::Welcome{"ada", 500, 600'000}); }
  /// Frees the address for a real broker.
  void close() { listener_.reset(); }

  const Address address{"127.0.0.1", free_ports()};
  const Key master = new_master_secret();

 private:
  std::unique_ptr<Listener> listener_ = std::make_unique<Listener>(address, master);
  PeerId peer_;
  PeerId file_peer_;
};

}  // namespace dicemill
