#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <zmq.hpp>

#include "common/base/os/descriptor.hpp"
#include "common/protocol/port.hpp"
#include "common/protocol/token.hpp"

// What the dialing and the listening side share. Only sources of this folder include it.

namespace dicemill {

/// What encryption adds to a frame, at most.
inline constexpr std::int64_t curve_overhead = 64;

/// ZeroMQ's names for a broker's three sockets.
class Endpoints {
 public:
  explicit Endpoints(Address address);
  [[nodiscard]] std::string of(Port port) const;

 private:
  Address address_;
  /// A socket's path is limited to 107 bytes, so a private farm's are named through this.
  Descriptor folder_;
};

/// A socket with the options that all of ours have. They must be set before it binds or connects.
zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type, const Address& address);

void set_key(zmq::socket_t& socket, int option, const Key& key);
/// Gives a socket that dials the keys of this token.
void present_token(zmq::socket_t& socket, const Token& token);

/// All frames of the next message; none if no message waits.
std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket);

/// Never waits; returns false if the queue is full or the peer is gone.
bool send_frame(zmq::socket_t& socket, std::string_view bytes, bool more = false);

/// Sends on ROUTER sockets, and knows how many bytes each peer has yet to take: libzmq counts only
/// messages. It must outlive the sockets' context.
class Outbox {
 public:
  /// As `send_frame`.
  bool send(zmq::socket_t& router, const std::string& peer, std::string_view bytes);
  /// Short frames do not count: the limit on messages bounds those.
  std::size_t queued_for(const std::string& peer);

 private:
  struct Parcel;

  std::mutex mutex_;
  std::map<std::string, std::size_t> queued_;
};

/// Reports what happens to a socket's connections. It must be read: a full one stops all traffic.
class Monitor {
 public:
  /// `events` is a mask of ZMQ_EVENT values. The socket must outlive this object.
  Monitor(zmq::context_t& context, zmq::socket_t& socket, int events);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  std::optional<std::uint16_t> next();
  /// Of the connection that the last event was about, if it was about one.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  void* handle() { return events_.handle(); }

 private:
  void* watched_;
  zmq::socket_t events_;
  std::int32_t descriptor_ = -1;
};

}  // namespace dicemill
