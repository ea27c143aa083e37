#include "common/protocol/transport/sockets.hpp"

#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "common/base/error.hpp"

namespace dicemill {

Endpoints::Endpoints(Address address) : address_(std::move(address)) {
  if (address_.is_private()) {
    folder_ = Descriptor(open(address_.host.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
}

std::string Endpoints::of(Port port) const {
  const int offset = static_cast<int>(port);
  if (address_.is_private()) return fmt::format("ipc:///proc/self/fd/{}/{}", folder_.get(), offset);
  return "tcp://" +
         Address{address_.host, static_cast<std::uint16_t>(address_.port + offset)}.text();
}

zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type, const Address& address) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::ipv6, address.host.find(':') != std::string::npos);
  // Leases and credit bound what is queued; only a peer that never reads gets this far.
  socket.set(zmq::sockopt::sndhwm, 100'000);
  // A backstop for connections whose other end vanished. Liveness is our heartbeats' job, since
  // libzmq's own can abort the process.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 30);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 10);
  socket.set(zmq::sockopt::tcp_maxrt, 30'000);
  return socket;
}

void set_key(zmq::socket_t& socket, int option, const Key& key) {
  if (zmq_setsockopt(socket.handle(), option, key.data(), key.size()) != 0) {
    throw_errno("use CURVE encryption");
  }
}

void present_token(zmq::socket_t& socket, const Token& token) {
  set_key(socket, ZMQ_CURVE_SERVERKEY, token.broker_key);
  set_key(socket, ZMQ_CURVE_PUBLICKEY, public_key(token.secret));
  set_key(socket, ZMQ_CURVE_SECRETKEY, token.secret);
}

// Receiving and sending use libzmq's own calls, because cppzmq's throw at every signal.

std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket) {
  std::vector<zmq::message_t> frames;
  while (frames.empty() || frames.back().more()) {
    zmq::message_t frame;
    if (TEMP_FAILURE_RETRY(zmq_msg_recv(frame.handle(), socket.handle(), ZMQ_DONTWAIT)) < 0) break;
    frames.push_back(std::move(frame));
  }
  return frames;
}

bool send_frame(zmq::socket_t& socket, std::string_view bytes, bool more) {
  const int flags = ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0);
  return TEMP_FAILURE_RETRY(zmq_send(socket.handle(), bytes.data(), bytes.size(), flags)) >= 0;
}

// Counts for as long as it lives; libzmq ends it, on any thread.
struct Outbox::Parcel {
  Parcel(Outbox& from, std::string to, std::string_view content)
      : outbox(from), peer(std::move(to)), bytes(content) {
    const std::lock_guard lock(outbox.mutex_);
    outbox.queued_[peer] += bytes.size();
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() {
    const std::lock_guard lock(outbox.mutex_);
    if ((outbox.queued_[peer] -= bytes.size()) == 0) outbox.queued_.erase(peer);
  }

  Outbox& outbox;
  std::string peer;
  std::string bytes;
};

bool Outbox::send(zmq::socket_t& router, const std::string& peer, std::string_view bytes) {
  constexpr std::size_t longest_uncounted = 256;
  if (!send_frame(router, peer, true)) return false;
  if (bytes.size() <= longest_uncounted) return send_frame(router, bytes);
  auto* parcel = new Parcel(*this, peer, bytes);
  // libzmq orders the parcel's making before its release too, but where no sanitizer can see it.
  static std::atomic<bool> handed_over;
  const auto release = [](void* /*data*/, void* owner) {
    if (handed_over) delete static_cast<Parcel*>(owner);
  };
  zmq::message_t frame(parcel->bytes.data(), bytes.size(), release, parcel);
  handed_over.exchange(true);
  return TEMP_FAILURE_RETRY(zmq_msg_send(frame.handle(), router.handle(), ZMQ_DONTWAIT)) >= 0;
}

std::size_t Outbox::queued_for(const std::string& peer) {
  const std::lock_guard lock(mutex_);
  const auto found = queued_.find(peer);
  return found == queued_.end() ? 0 : found->second;
}

Monitor::Monitor(zmq::context_t& context, zmq::socket_t& socket, int events)
    : watched_(socket.handle()), events_(context, zmq::socket_type::pair) {
  static std::atomic<std::uint64_t> count;
  const std::string name = fmt::format("inproc://monitor-{}", ++count);
  if (zmq_socket_monitor(watched_, name.c_str(), events) != 0) throw_errno("watch a socket");
  events_.set(zmq::sockopt::linger, 0);
  events_.set(zmq::sockopt::rcvhwm, 0);
  events_.connect(name);
}

Monitor::~Monitor() { zmq_socket_monitor(watched_, nullptr, 0); }

std::optional<std::uint16_t> Monitor::next() {
  const auto frames = receive_frames(events_);
  if (frames.empty()) return std::nullopt;
  std::uint16_t event = 0;
  std::memcpy(&event, frames.front().data(), sizeof event);
  std::memcpy(&descriptor_, frames.front().data<char>() + sizeof event, sizeof descriptor_);
  return event;
}

}  // namespace dicemill
