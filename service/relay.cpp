#include "service/relay.hpp"

#include <sys/socket.h>

#include "common/base/os/descriptor_passing.hpp"

namespace dicemill {
namespace {

// A run needs two.
constexpr std::size_t most_connections = 8;
// So that one job cannot keep the service to itself.
constexpr auto longest_turn = std::chrono::milliseconds(20);

}  // namespace

Relay::Connection::Connection(Network& network, const Token& token, Port its_port,
                              Descriptor socket)
    : port(its_port),
      inside(never_blocking(std::move(socket)), wire::largest_frame),
      outside(network, token, port) {}

Relay::Relay(Network& network, Token token, const wire::KeptJob& job, Descriptor socket)
    : network_(network),
      token_(std::move(token)),
      id_(job.id),
      person_(job.person),
      socket_(std::move(socket)) {}

void Relay::serve() {
  std::erase_if(connections_, [&](Connection& connection) {
    if (carry(connection)) return false;
    connection.outside.linger();
    return true;
  });
  if (is_readable(socket_.get())) accept();
}

void Relay::accept() {
  auto [socket, byte] = receive_descriptor(socket_.get());
  const auto port = static_cast<Port>(byte);
  if (!socket) {
    socket_ = Descriptor();
  } else if ((port == Port::control || port == Port::files) &&
             connections_.size() < most_connections) {
    connections_.emplace_back(network_, token_, port, std::move(socket));
  }
}

bool Relay::carry(Connection& connection) {
  try {
    const TimePoint end = Clock::now() + longest_turn;
    while (const auto frame = connection.inside.receive_frame()) {
      if (!send_out(connection, *frame)) return false;
      if (Clock::now() < end) continue;
      has_more_ = true;
      break;
    }
  } catch (const wire::Malformed&) {
    return false;
  }
  // What a job does not read stays with the broker, which bounds it.
  while (!connection.inside.is_sending()) {
    auto frame = connection.outside.receive();
    if (!frame) break;
    connection.inside.send_frame(std::move(*frame));
  }
  while (const auto mishap = connection.outside.next_mishap()) {
    if (mishap != Dialer::Mishap::unreachable) return false;
  }
  return !connection.inside.ended();
}

bool Relay::send_out(Connection& connection, std::string_view frame) const {
  if (connection.port != Port::control) return connection.outside.send(frame);
  wire::Message message = wire::decode(frame);
  auto* hello = std::get_if<wire::Hello>(&message);
  if (hello == nullptr) return connection.outside.send(frame);
  hello->person = person_;
  hello->kept_job = id_;
  return connection.outside.send(wire::encode(message));
}

void Relay::add_to(Waiting& waiting) {
  waiting.on_readable(socket_.get());
  if (std::exchange(has_more_, false)) waiting.until(Clock::now());
  for (Connection& connection : connections_) {
    connection.inside.add_to(waiting);
    if (!connection.inside.is_sending()) connection.outside.add_to(waiting);
  }
}

void Relay::ask_to_stop() const { send(socket_.get(), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

}  // namespace dicemill
