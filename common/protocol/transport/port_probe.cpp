#include "common/protocol/transport/port_probe.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>

#include "common/base/error.hpp"
#include "common/protocol/transport/sockets.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace dicemill {
namespace {

// ZeroMQ RFC 23: a peer that has our signature and version names its mechanism.
PortFinding probe_greeting(int connection) {
  constexpr std::string_view ours("\xff\0\0\0\0\0\0\0\1\x7f\3", 11);
  constexpr std::string_view mechanism = "CURVE";
  constexpr std::size_t mechanism_offset = 12;
  send(connection, ours.data(), ours.size(), MSG_NOSIGNAL);
  std::array<char, mechanism_offset + mechanism.size()> theirs{};
  if (recv(connection, theirs.data(), theirs.size(), MSG_WAITALL) < 0 && errno == EAGAIN) {
    return PortFinding::mute;
  }
  const bool fits = std::string_view(theirs.data(), theirs.size()).ends_with(mechanism);
  return fits ? PortFinding::open : PortFinding::stranger;
}

// libzmq does not tell why it cannot connect, so this is a plain socket.
PortFinding probe_connection(const Address& address, Port port, Duration time_limit) {
  addrinfo hints{};
  hints.ai_family = address.host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  hints.ai_socktype = SOCK_STREAM;
  const std::string service = std::to_string(address.port + static_cast<int>(port));
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), service.c_str(), &hints, &found) != 0) {
    return PortFinding::unknown_name;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> place(found, freeaddrinfo);

  const Descriptor connection(socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection) throw_errno("open a socket");
  const timeval limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(time_limit).count()};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(connection.get(), SOL_SOCKET, option, &limit, sizeof limit);
  }
  if (connect(connection.get(), place->ai_addr, place->ai_addrlen) == 0) {
    return probe_greeting(connection.get());
  }
  if (errno == ECONNREFUSED) return PortFinding::closed;
  return errno == EINPROGRESS || errno == ETIMEDOUT ? PortFinding::filtered : PortFinding::no_route;
}

PortFinding probe_handshake(const Token& token, Port port, Duration time_limit) {
  zmq::context_t context;
  const auto type = port == Port::telemetry ? zmq::socket_type::sub : zmq::socket_type::dealer;
  zmq::socket_t socket = open_socket(context, type, token.address);
  present_token(socket, token);
  Monitor monitor(context, socket,
                  ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                      ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL);
  socket.connect(Endpoints(token.address).of(port));
  for (const TimePoint end = Clock::now() + time_limit; Clock::now() < end;) {
    Waiting waiting;
    waiting.on_message(monitor.handle());
    waiting.until(end);
    waiting.wait();
    if (const auto event = monitor.next()) {
      if (*event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) return PortFinding::open;
      return *event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH ? PortFinding::token_refused
                                                       : PortFinding::other_farm;
    }
  }
  return PortFinding::mute;
}

}  // namespace

PortFinding probe_port(const Token& token, Port port, Duration time_limit) {
  const PortFinding finding = probe_connection(token.address, port, time_limit);
  return finding == PortFinding::open ? probe_handshake(token, port, time_limit) : finding;
}

}  // namespace dicemill
