#include "common/protocol/transport/dialer.hpp"

#include "common/base/os/descriptor_passing.hpp"
#include "common/base/os/process.hpp"
#include "common/protocol/transport/message_stream.hpp"
#include "common/protocol/transport/sockets.hpp"

namespace dicemill {

Network::Network() : context_(std::make_unique<zmq::context_t>()) {}

Network::~Network() = default;

struct Dialer::Sockets {
  Sockets(zmq::context_t& context, const Address& address, zmq::socket_type type)
      : endpoints(address), socket(open_socket(context, type, address)) {}

  Endpoints endpoints;
  zmq::socket_t socket;
  std::optional<Monitor> monitor;
  int frames_in_a_row = 0;
};

Dialer::Dialer(Network& network, const Token& token, Port port) {
  if (token.address == Address::of_relay()) {
    SocketPair ends;
    if (!send_descriptor(relay_socket, ends.theirs, static_cast<char>(port)))
      throw_errno("reach the sampler service");
    // A submitter only writes to the files port, so nothing would send what was left in a queue.
    relayed_ = std::make_unique<MessageStream>(
        port == Port::files ? std::move(ends.ours) : never_blocking(std::move(ends.ours)));
    return;
  }
  sockets_ = std::make_unique<Sockets>(
      *network.context_, token.address,
      port == Port::telemetry ? zmq::socket_type::sub : zmq::socket_type::dealer);
  zmq::socket_t& socket = sockets_->socket;
  present_token(socket, token);
  socket.set(zmq::sockopt::reconnect_ivl_max, 1000);
  // Telemetry is not sent in parts.
  const std::size_t largest = port == Port::telemetry ? wire::largest_message : wire::largest_frame;
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(largest) + curve_overhead);
  if (port == Port::telemetry) {
    socket.set(zmq::sockopt::subscribe, "");
    socket.set(zmq::sockopt::rcvhwm, 32);  // a stalled reader must not pile up snapshots
  }
  if (port == Port::control) {
    sockets_->monitor.emplace(
        *network.context_, socket,
        ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
            ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
  }
  socket.connect(sockets_->endpoints.of(port));
}

Dialer::~Dialer() = default;

bool Dialer::send(std::string_view frame) {
  if (!relayed_) return send_frame(sockets_->socket, frame);
  relayed_->send_frame(std::string(frame));
  return true;
}

std::optional<std::string> Dialer::receive() {
  if (relayed_) return std::optional<std::string>(relayed_->receive_frame());
  // Callers read until nothing comes. A pause lets them see to heartbeats and signals in a flood.
  constexpr int most_in_a_row = 1000;
  int& count = sockets_->frames_in_a_row;
  std::vector<zmq::message_t> frames;
  if (count < most_in_a_row) frames = receive_frames(sockets_->socket);
  count = frames.empty() ? 0 : count + 1;
  if (frames.empty()) return std::nullopt;
  return frames.back().to_string();
}

std::optional<Dialer::Mishap> Dialer::next_mishap() {
  if (relayed_) return relayed_->ended() ? std::optional(Mishap::disconnected) : std::nullopt;
  auto& monitor = sockets_->monitor;
  const auto event = monitor ? monitor->next() : std::nullopt;
  if (!event) return std::nullopt;
  switch (*event) {
    case ZMQ_EVENT_CONNECT_RETRIED:
      return Mishap::unreachable;
    case ZMQ_EVENT_DISCONNECTED:
      return Mishap::disconnected;
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
      return Mishap::key_refused;
    default:
      return Mishap::handshake_failed;
  }
}

void Dialer::add_to(Waiting& waiting) {
  if (relayed_) return relayed_->add_to(waiting);
  waiting.on_message(sockets_->socket.handle());
  if (auto& monitor = sockets_->monitor) waiting.on_message(monitor->handle());
}

void Dialer::linger() {
  if (relayed_) return;
  constexpr int milliseconds = 300;
  zmq_setsockopt(sockets_->socket.handle(), ZMQ_LINGER, &milliseconds, sizeof milliseconds);
}

}  // namespace dicemill
