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

/// An encrypted connection to one of a broker's sockets, made in the background. Never waits.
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
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace dicemill
