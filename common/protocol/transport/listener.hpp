#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.hpp"
#include "common/protocol/port.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

/// Names one connection to one of the broker's sockets.
using PeerId = std::string;

/// How many files and connections this process may have open.
std::size_t descriptor_limit();

/// A broker's three sockets, which admit only holders of its tokens. Only `wait` waits.
class Listener {
 public:
  struct Frame {
    PeerId peer;
    /// Proved by the peer's key.
    Role role = Role::watch;
    /// Empty if the peer sent several frames as one message.
    std::string bytes;
    /// The IP address that it comes from; empty for loopback, and in a private farm.
    std::string address;
    /// Its connection's, which a later connection may get again.
    int descriptor = -1;
    /// The name to which its token was issued, if to any.
    std::string person = {};
  };

  /// The name to which the submit token with this public key was issued, if there is such a token.
  using FindPerson = std::function<std::optional<std::string>(std::string_view key)>;

  /// The messages that wait for a subscriber, at most; it misses later ones.
  static constexpr int subscriber_queue = 64;

  /// The host "*" is every interface. Throws an Error that says what stands in the way.
  Listener(const Address& address, const Key& master, FindPerson find_person = {});
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Answers the handshakes that wait. Nobody gets in between calls.
  void admit();
  /// For the control and the files port.
  std::optional<Frame> receive(Port port);
  /// False if the peer is gone, or has long stopped reading.
  bool send(Port port, const PeerId& peer, std::string_view frame);
  /// The bytes that were sent to a peer, and that wait for it to read.
  std::size_t queued_for(const PeerId& peer);
  void publish(std::string_view topic, std::string_view frame);

  /// Whether anyone subscribed since the last call.
  bool take_subscriptions();
  /// As of the last `take_subscriptions`.
  [[nodiscard]] bool has_subscriber(std::string_view topic) const;
  /// What has become of connections since the last call.
  struct Doings {
    /// The descriptors of the control connections that closed. Only a `send` tells for sure whose
    /// they were.
    std::vector<int> closed;
    /// Those that were closed at once, since the process is out of descriptors.
    std::size_t turned_away = 0;
  };
  Doings watch_connections();

  /// Until a socket has news, the deadline has come, or `stop` is readable; false in the last case.
  /// What comes in later is seen only after the next call.
  bool wait(int stop, TimePoint deadline);

 private:
  /// What libzmq attaches to each message of the peer with this key: "worker", or "submit:ada".
  [[nodiscard]] std::optional<std::string> user_id_of(std::string_view key) const;

  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
  FindPerson find_person_;
};

}  // namespace dicemill
