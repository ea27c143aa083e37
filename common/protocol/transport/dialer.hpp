#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/protocol/port.hpp"
#include "common/protocol/token.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace zmq {
class context_t;
}

namespace dicemill {

class MessageStream;

/// The thread that serves a process's Dialers. It must outlive them.
class Network {
 public:
  Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

 private:
  friend class Dialer;
  std::unique_ptr<zmq::context_t> context_;
};

/// A process with no network has a socket of this number, if its token names the relay. For each
/// connection it sends one end of a socket pair there, with the number of the Port.
inline constexpr int relay_socket = 3;

/// An encrypted connection to one of a broker's sockets, made in the background. Never waits,
/// except for a relay to take a piece of a file.
class Dialer {
 public:
  enum class Mishap { unreachable, handshake_failed, key_refused, disconnected };

  Dialer(Network& network, const Token& token, Port port);
  Dialer(const Dialer&) = delete;
  Dialer& operator=(const Dialer&) = delete;
  ~Dialer();

  /// Queues a frame, also before the connection stands. False if the queue is full.
  bool send(std::string_view frame);
  /// The next frame; of telemetry, without its topic.
  std::optional<std::string> receive();
  /// Only the control port reports any.
  std::optional<Mishap> next_mishap();
  void add_to(Waiting& waiting);
  /// Gives what is queued a moment to leave after this object ends.
  void linger();

 private:
  struct Sockets;
  /// It has one of these two.
  std::unique_ptr<Sockets> sockets_;
  std::unique_ptr<MessageStream> relayed_;
};

}  // namespace dicemill
