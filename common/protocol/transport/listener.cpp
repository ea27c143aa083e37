#include "common/protocol/transport/listener.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <set>
#include <utility>

#include "common/base/error.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/transport/sockets.hpp"

namespace dicemill {
namespace {

constexpr int zap_enforce_domain = 93;  // works in libzmq 4.3, whose header calls it a draft
// Connections may not take these last descriptors.
constexpr std::size_t spare_descriptors = 12;

// Asking libzmq about a socket costs system calls, so we ask only if its descriptor has signalled,
// or if we have used it since it was last found empty: any use may swallow the signal.
struct Inlet {
  explicit Inlet(void* socket) : handle(socket), signal(option(ZMQ_FD)) {}

  [[nodiscard]] int option(int name) const {
    int value = 0;
    std::size_t size = sizeof value;
    TEMP_FAILURE_RETRY(zmq_getsockopt(handle, name, &value, &size));
    return value;
  }

  void* handle;
  int signal;
  bool may_have_news = true;
};

std::vector<zmq::message_t> receive_news(zmq::socket_t& socket, Inlet& inlet) {
  if (!inlet.may_have_news) return {};
  auto frames = receive_frames(socket);
  inlet.may_have_news = !frames.empty();
  return frames;
}

// libzmq binds to IP addresses only.
Address resolve(const Address& address) {
  if (address.is_private() || address.host == "*") return address;
  addrinfo hints{};
  hints.ai_family = address.host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), nullptr, &hints, &found)) {
    throw InputError("cannot listen on {}: {}", address.text(), gai_strerror(error));
  }
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(found->ai_addr, found->ai_addrlen, host.data(), host.size(), nullptr, 0,
              NI_NUMERICHOST);
  freeaddrinfo(found);
  return {host.data(), address.port};
}

[[noreturn]] void throw_cannot_listen(const Address& address, Port port,
                                      const zmq::error_t& error) {
  if (error.num() == EADDRINUSE) {
    throw Error(
        "port {} is in use, and a broker needs {} and the next two; stop what uses it, or choose "
        "others with --listen HOST:PORT",
        address.port + static_cast<int>(port), address.port);
  }
  if (error.num() == EADDRNOTAVAIL || error.num() == ENODEV) {
    throw InputError("cannot listen on {}: that is not an address of this machine", address.text());
  }
  throw Error("cannot listen on {}: {}", address.text(), error.what());
}

std::string origin_of(zmq::message_t& frame) {
  const char* known = zmq_msg_gets(frame.handle(), "Peer-Address");
  std::string_view address = known == nullptr ? "" : known;
  // How a socket that listens to IPv6 spells IPv4.
  if (constexpr std::string_view mapped = "::ffff:"; address.starts_with(mapped)) {
    address.remove_prefix(mapped.size());
  }
  const bool is_local =
      address.starts_with("127.") || address == "::1" || address.starts_with("localhost");
  return std::string(is_local ? "" : address);
}

}  // namespace

std::size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

struct Listener::Sockets {
  Sockets(const Address& address, const Key& master)
      : endpoints(address),
        gate(context, zmq::socket_type::rep),
        control(open_socket(context, zmq::socket_type::router, address)),
        telemetry(open_socket(context, zmq::socket_type::xpub, address)),
        files(open_socket(context, zmq::socket_type::router, address)),
        monitors{{{context, control, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED},
                  {context, telemetry, ZMQ_EVENT_ACCEPTED},
                  {context, files, ZMQ_EVENT_ACCEPTED}}} {
    for (zmq::socket_t* socket : {&gate, &control, &telemetry, &files}) {
      inlets.emplace_back(socket->handle());
    }
    for (Monitor& monitor : monitors) inlets.emplace_back(monitor.handle());
    for (const Role role : all_roles) {
      const Key key = public_key(role_secret(master, role));
      roles.emplace(std::string(key.begin(), key.end()), role);
    }
  }

  zmq::socket_t& at(Port port) {
    if (port == Port::control) return control;
    return port == Port::files ? files : telemetry;
  }

  Inlet& inlet_of(void* handle) {
    return *std::find_if(inlets.begin(), inlets.end(),
                         [handle](const Inlet& inlet) { return inlet.handle == handle; });
  }
  std::vector<zmq::message_t> receive(zmq::socket_t& socket) {
    return receive_news(socket, inlet_of(socket.handle()));
  }
  zmq::socket_t& to_send_on(Port port) {
    inlet_of(at(port).handle()).may_have_news = true;
    return at(port);
  }

  std::map<std::string, Role, std::less<>> roles;
  /// The prefixes of our topics that somebody wants.
  std::set<std::string> subscriptions;
  Endpoints endpoints;
  Outbox outbox;
  /// One thread is for telemetry, whose short queues cannot wait for a flood of handshakes.
  zmq::context_t context{2};
  /// libzmq asks this socket about each key that completes a handshake (ZeroMQ RFC 27).
  zmq::socket_t gate;
  zmq::socket_t control;
  zmq::socket_t telemetry;
  zmq::socket_t files;
  std::array<Monitor, 3> monitors;
  std::vector<Inlet> inlets;
};

Listener::Listener(const Address& address, const Key& master, FindPerson find_person)
    : sockets_(std::make_unique<Sockets>(resolve(address), master)),
      find_person_(std::move(find_person)) {
  // Without the gate libzmq would admit any key, so it comes first.
  sockets_->gate.set(zmq::sockopt::linger, 0);
  sockets_->gate.bind("inproc://zeromq.zap.01");
  sockets_->control.set(zmq::sockopt::router_mandatory, true);
  sockets_->files.set(zmq::sockopt::router_mandatory, true);
  sockets_->files.set(zmq::sockopt::sndhwm, 128);
  sockets_->telemetry.set(zmq::sockopt::xpub_verbose, true);
  sockets_->telemetry.set(zmq::sockopt::sndhwm, subscriber_queue);

  for (const Port port : {Port::control, Port::telemetry, Port::files}) {
    zmq::socket_t& socket = sockets_->at(port);
    socket.set(zmq::sockopt::affinity, std::uint64_t{port == Port::telemetry ? 2U : 1U});
    socket.set(zmq::sockopt::curve_server, true);
    set_key(socket, ZMQ_CURVE_SECRETKEY, broker_secret(master));
    socket.set(zmq::sockopt::zap_domain, "dicemill");
    socket.set(zmq::sockopt::integral_option<zap_enforce_domain, int>(), 1);
    socket.set(zmq::sockopt::maxmsgsize, std::int64_t{wire::largest_frame} + curve_overhead);
    socket.set(zmq::sockopt::backlog, 4096);
    try {
      socket.bind(sockets_->endpoints.of(port));
    } catch (const zmq::error_t& error) {
      throw_cannot_listen(address, port, error);
    }
  }
}

Listener::~Listener() = default;

std::optional<std::string> Listener::user_id_of(std::string_view key) const {
  if (const auto role = sockets_->roles.find(key); role != sockets_->roles.end())
    return std::string(role_name(role->second));
  const auto person = find_person_ ? find_person_(key) : std::nullopt;
  if (!person) return std::nullopt;
  return fmt::format("{}:{}", role_name(Role::submit), *person);
}

void Listener::admit() {
  constexpr std::size_t request_id = 1;
  constexpr std::size_t peer_key = 6;
  zmq::socket_t& gate = sockets_->gate;
  for (auto request = sockets_->receive(gate); !request.empty();
       request = sockets_->receive(gate)) {
    const auto user =
        user_id_of(request.size() > peer_key ? request[peer_key].to_string_view() : "");
    send_frame(gate, "1.0", true);
    send_frame(gate, request.at(request_id).to_string_view(), true);
    send_frame(gate, user ? "200" : "400", true);
    send_frame(gate, "", true);
    send_frame(gate, user.value_or(""), true);
    send_frame(gate, "");
  }
}

std::optional<Listener::Frame> Listener::receive(Port port) {
  while (true) {
    auto frames = sockets_->receive(sockets_->at(port));
    if (frames.empty()) return std::nullopt;
    // The routing id's frame may lack the User-Id.
    const char* attached = zmq_msg_gets(frames.back().handle(), "User-Id");
    const std::string_view user = attached == nullptr ? "" : attached;
    const std::size_t colon = user.find(':');
    if (const auto role = find_role(user.substr(0, colon))) {
      return Frame{frames[0].to_string(),
                   *role,
                   frames.size() == 2 ? frames[1].to_string() : "",
                   origin_of(frames.back()),
                   zmq_msg_get(frames.back().handle(), ZMQ_SRCFD),
                   std::string(colon == std::string_view::npos ? "" : user.substr(colon + 1))};
    }
  }
}

bool Listener::send(Port port, const PeerId& peer, std::string_view frame) {
  return sockets_->outbox.send(sockets_->to_send_on(port), peer, frame);
}

std::size_t Listener::queued_for(const PeerId& peer) { return sockets_->outbox.queued_for(peer); }

void Listener::publish(std::string_view topic, std::string_view frame) {
  zmq::socket_t& socket = sockets_->to_send_on(Port::telemetry);
  if (send_frame(socket, topic, true)) send_frame(socket, frame);
}

bool Listener::take_subscriptions() {
  bool any = false;
  while (true) {
    const auto frames = sockets_->receive(sockets_->telemetry);
    if (frames.empty()) return any;
    const std::string_view news = frames.front().to_string_view();
    const std::string prefix(news.substr(news.empty() ? 0 : 1));
    if (!wire::snapshot_topic.starts_with(prefix) && !wire::happening_topic.starts_with(prefix))
      continue;
    // We hear of each subscription, but only of the last one's end.
    if (news.starts_with('\0')) sockets_->subscriptions.erase(prefix);
    if (!news.starts_with('\1')) continue;
    sockets_->subscriptions.insert(prefix);
    any = true;
  }
}

bool Listener::has_subscriber(std::string_view topic) const {
  return std::any_of(sockets_->subscriptions.begin(), sockets_->subscriptions.end(),
                     [topic](const std::string& prefix) { return topic.starts_with(prefix); });
}

// With no descriptor left, libzmq would try to accept again and again, and our own files could not
// be opened. The kernel gives out the lowest free number, so a high one means that few are left.
// If that connection has closed meanwhile, whichever has its number now is just as surplus.
Listener::Doings Listener::watch_connections() {
  Doings doings;
  for (Monitor& monitor : sockets_->monitors) {
    if (!std::exchange(sockets_->inlet_of(monitor.handle()).may_have_news, false)) continue;
    const std::size_t limit = descriptor_limit();
    while (const auto event = monitor.next()) {
      if (event == ZMQ_EVENT_DISCONNECTED) {
        doings.closed.push_back(monitor.descriptor());
      } else if (static_cast<std::size_t>(monitor.descriptor()) + spare_descriptors >= limit) {
        shutdown(monitor.descriptor(), SHUT_RDWR);
        ++doings.turned_away;
      }
    }
  }
  return doings;
}

bool Listener::wait(int stop, TimePoint deadline) {
  using namespace std::chrono_literals;
  const TimePoint now = Clock::now();
  TimePoint end = std::clamp(deadline, now, now + 1min);
  std::vector<Inlet>& inlets = sockets_->inlets;
  std::vector<pollfd> items;
  items.reserve(inlets.size() + 1);
  for (Inlet& inlet : inlets) {
    inlet.may_have_news = inlet.may_have_news && (inlet.option(ZMQ_EVENTS) & ZMQ_POLLIN) != 0;
    if (inlet.may_have_news) end = now;
    items.push_back({inlet.signal, POLLIN, 0});
  }
  items.push_back({stop, POLLIN, 0});
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(end - now).count();
  if (poll(items.data(), items.size(), static_cast<int>(timeout)) < 0 && errno != EINTR) {
    throw_errno("wait for messages");
  }
  for (std::size_t i = 0; i < inlets.size(); ++i) inlets[i].may_have_news |= items[i].revents != 0;
  return items.back().revents == 0;
}

}  // namespace dicemill
