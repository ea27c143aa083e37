#include "bench/scale/crowd.hpp"

#include <sys/epoll.h>

#include <array>
#include <deque>

#include "common/base/clock.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/transport/sockets.hpp"

namespace dicemill::scale {
namespace {

class CrowdMember {
 public:
  CrowdMember(zmq::context_t& context, const Token& token, std::uint64_t number)
      : socket_(open_socket(context, zmq::socket_type::dealer, token.address)) {
    present_token(socket_, token);
    socket_.connect(Endpoints(token.address).of(Port::control));
    send(wire::Hello{.role = Role::worker,
                     .instance = number + 1,
                     .name = fmt::format("crowd-{}", number),
                     .dedicated = true,
                     .streams = true,
                     .version = DICEMILL_VERSION});
  }

  [[nodiscard]] int descriptor() const { return socket_.get(zmq::sockopt::fd); }

  /// Call this after each send too: libzmq signals new input only after a receive has found none.
  void serve() {
    for (zmq::message_t frame; socket_.recv(frame, zmq::recv_flags::dontwait);) {
      handle(wire::decode(frame.to_string_view()));
    }
  }

  void beat() {
    if (has_joined_) send(wire::Heartbeat{});
    serve();
  }

 private:
  void send(const wire::Message& message) {
    if (!send_frame(socket_, wire::encode(message))) throw Error("a connection is full");
  }

  void handle(wire::Message message) {
    if (const auto* part = std::get_if<wire::Part>(&message)) {
      if (wire::wants_answer(*part)) send(wire::PartTaken{});
      auto whole = assembler_.add(*part);
      if (!whole) return;
      message = std::move(*whole);
    }
    if (const auto* lease = std::get_if<wire::Lease>(&message)) {
      const TimePoint start = Clock::now();
      std::string receipt = receipt_for(lease->inputs.empty() ? payload_ : lease->inputs.front());
      send(wire::LeaseDone{lease->job, lease->lease, lease->device, std::move(receipt),
                           in_seconds(Clock::now() - start)});
    } else if (auto* batch = std::get_if<wire::OpenBatch>(&message)) {
      payload_ = std::move(batch->payload);
    } else if (const auto* order = std::get_if<wire::LoadJob>(&message)) {
      send(wire::JobLoaded{order->job, order->device});
    } else if (std::holds_alternative<wire::Welcome>(message) && !has_joined_) {
      has_joined_ = true;
      send(wire::AddDevice{"cpu", "", {"crowd"}});
    } else if (const auto* notice = std::get_if<wire::Notice>(&message)) {
      throw Error("the broker {}", notice->text);
    } else if (std::holds_alternative<wire::Rejoin>(message) ||
               std::holds_alternative<wire::Refusal>(message)) {
      throw Error("the broker has ended a session");
    }
  }

  zmq::socket_t socket_;
  wire::Assembler assembler_;
  std::string payload_;
  bool has_joined_ = false;
};

void serve_crowd(const Token& token, std::size_t count, int stop) {
  using namespace std::chrono_literals;
  zmq::context_t context(1, static_cast<int>(count) + 1);
  std::deque<CrowdMember> members;
  const Descriptor watched(epoll_create1(EPOLL_CLOEXEC));
  const auto watch = [&](int descriptor, CrowdMember* member) {
    epoll_event event{.events = EPOLLIN, .data = {.ptr = member}};
    if (epoll_ctl(watched.get(), EPOLL_CTL_ADD, descriptor, &event) != 0) throw_errno("use epoll");
  };
  watch(stop, nullptr);
  for (std::size_t number = 0; number < count; ++number) {
    CrowdMember& member = members.emplace_back(context, token, number);
    watch(member.descriptor(), &member);
    member.serve();
  }

  const Duration between_beats = Duration(500ms) / count;
  TimePoint next_beat = Clock::now();
  std::array<epoll_event, 256> events{};
  for (std::size_t turn = 0;;) {
    const int ready = epoll_wait(watched.get(), events.data(), events.size(), 5);
    for (int i = 0; i < ready; ++i) {
      if (events[i].data.ptr == nullptr) return;
      static_cast<CrowdMember*>(events[i].data.ptr)->serve();
    }
    for (const TimePoint now = Clock::now(); next_beat <= now; next_beat += between_beats) {
      members[turn++ % count].beat();
    }
  }
}

}  // namespace

std::string receipt_for(std::string_view data) {
  const std::size_t hash = std::hash<std::string_view>()(data.substr(stamp_bytes));
  return fmt::format("{}{:x}", data.substr(0, stamp_bytes), hash);
}

Crowd::Crowd(const Token& token, std::size_t count)
    : serving_(std::async(std::launch::async, serve_crowd, token, count, stop_.read_end.get())) {}

void Crowd::check() {
  if (serving_.wait_for(Duration()) == std::future_status::ready) serving_.get();
}

}  // namespace dicemill::scale
