#include <deque>
#include <thread>

#include "bench/scale/scale.hpp"
#include "common/client/watcher.hpp"
#include "common/protocol/transport/broker_link.hpp"
#include "common/protocol/transport/listener.hpp"
#include "tests/support/farm.hpp"

namespace dicemill::scale {
namespace {

using namespace std::chrono_literals;

/// The links that workers have. They are served in turn at an even pace, so that their heartbeats
/// reach the broker spread over time as those of separate machines do, and not in cheap bursts.
class IdleWorkers {
 public:
  IdleWorkers(const Token& token, std::size_t count) {
    // A link has three sockets, and libzmq allows a context 1,023.
    constexpr std::size_t links_per_network = 200;
    for (std::size_t number = 0; number < count; ++number) {
      if (number % links_per_network == 0) networks_.emplace_back();
      links_.emplace_back(
          networks_.back(), token,
          wire::Hello{.role = Role::worker, .name = fmt::format("idle-{}", number)});
    }
  }

  /// Returns the seconds until the broker has welcomed every link anew.
  double serve_until_all_joined() {
    const TimePoint start = Clock::now();
    for (welcomes_ = 0; welcomes_ < links_.size() || !have_all_joined(); serve_each()) {
      if (Clock::now() > start + 50s) throw Error("only {} have joined after 50 s", welcomes_);
    }
    return in_seconds(Clock::now() - start);
  }

  void serve_for(Duration time) {
    welcomes_ = 0;
    for (const TimePoint end = Clock::now() + time; Clock::now() < end;) serve_each();
    if (welcomes_ > 0 || !have_all_joined()) throw Error("idle workers lost their sessions");
  }

 private:
  [[nodiscard]] bool have_all_joined() const {
    return std::all_of(links_.begin(), links_.end(),
                       [](const BrokerLink& link) { return link.joined(); });
  }

  void serve_each() {
    const Duration step = Duration(252ms) / links_.size();
    TimePoint due = Clock::now();
    for (BrokerLink& link : links_) {
      std::this_thread::sleep_until(due += step);
      while (const auto event = link.next()) {
        const auto* message = std::get_if<wire::Message>(&*event);
        if (message == nullptr || !std::holds_alternative<wire::Welcome>(*message)) continue;
        ++welcomes_;
        link.send(wire::HostLoad{4, 8, 0, 0.1, 16'000'000'000, 8'000'000'000});
        link.send(wire::AddDevice{"cpu", "a desktop's CPU", {"cpu", "x86-64-v2", "x86-64-v3"}, 8});
        link.send(wire::Availability{"cpu", 8});
      }
    }
  }

  std::deque<Network> networks_;
  std::deque<BrokerLink> links_;
  std::size_t welcomes_ = 0;
};

}  // namespace

std::string measure_idle(std::size_t connections) {
  if (const std::size_t needed = connections * 9 / 2 + 64; descriptor_limit() < needed) {
    throw Error("this takes {} file descriptors; raise `ulimit -Hn`", needed);
  }
  TestBroker broker;
  const Token watch = parse_token(broker.token("watch"));
  IdleWorkers workers(parse_token(broker.token("worker")), connections);
  workers.serve_until_all_joined();
  workers.serve_for(1s);

  const TimePoint start = Clock::now();
  const double before = cpu_seconds_of(broker.process().id());
  workers.serve_for(8s);  // long enough for one heartbeat from the broker
  const double cores =
      (cpu_seconds_of(broker.process().id()) - before) / in_seconds(Clock::now() - start);
  const double megabytes = peak_megabytes_of(broker.process().id());

  const TimePoint killed = Clock::now();
  broker.kill();
  broker.start();
  workers.serve_until_all_joined();
  const std::size_t listed = query_status(watch).workers.size();
  const double seconds = in_seconds(Clock::now() - killed);
  if (listed != connections) throw Error("the new broker lists {} workers", listed);
  return fmt::format(
      R"({{"connections": {}, "megabytes": {:.1f}, "share_of_a_core": {:.4f}, "seconds_to_rejoin": {:.2f}}})",
      connections, megabytes, cores, seconds);
}

}  // namespace dicemill::scale
