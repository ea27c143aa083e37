#include "tests/simulator/world.hpp"

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "common/protocol/codec.hpp"

namespace dicemill::simulator {
namespace {

constexpr double heartbeat_seconds = 0.5;
constexpr double timeout_seconds = 4;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

bool may_repeat(const wire::Message& message) {
  const auto* batch = std::get_if<wire::Submit>(&message);
  return std::holds_alternative<wire::LeaseDone>(message) ||
         std::holds_alternative<wire::LeaseReturned>(message) ||
         std::holds_alternative<wire::LeaseCrashed>(message) ||
         std::holds_alternative<wire::JobLoaded>(message) ||
         std::holds_alternative<wire::AddDevice>(message) ||
         (batch != nullptr &&
          batch->inputs.empty()) ||  // or items with side effects would run again
         std::holds_alternative<wire::Result>(message) ||
         std::holds_alternative<wire::Revoke>(message);
}

std::string summary_of(const wire::Message& message) {
  std::string text(wire::type_name(message));
  std::visit(
      [&](const auto& body) {
        if constexpr (requires { body.job; }) text += fmt::format(" job {}", body.job);
        if constexpr (requires { body.batch; }) text += fmt::format(" batch {}", body.batch);
        if constexpr (requires { body.lease; }) text += fmt::format(" lease {}", body.lease);
        if constexpr (requires { body.device; }) text += " " + body.device;
        if constexpr (requires { body.name; }) text += " " + body.name;
        if constexpr (requires { body.range; }) {
          text += fmt::format(" [{}, {})", body.range.begin, body.range.end);
        }
      },
      message);
  return text;
}

}  // namespace

std::optional<std::uint64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? std::nullopt : std::optional(std::stoull(text));
}

World::World(std::uint64_t seed, bool traces) : random_(seed), traces_(traces) {
  start_broker();
  tick();
}

void World::start_broker() {
  stored_.last_lease = broker_life_ * 1'000'000;
  broker_.emplace(timeouts, false, stored_);
}

// The standard's distributions differ between libraries, and a seed must replay anywhere.
double World::between(double low, double high) {
  return low + (high - low) * static_cast<double>(random_() >> 11U) * 0x1p-53;
}

double World::spread(double low, double high) { return low * std::pow(high / low, between(0, 1)); }

TimePoint World::clock() const {
  return TimePoint() + std::chrono::hours(1) +
         std::chrono::duration_cast<Duration>(std::chrono::duration<double>(now_));
}

void World::after(double seconds, std::function<void()> event) {
  events_.emplace(now_ + seconds, std::move(event));
}

bool World::run_until(double deadline, const std::function<bool()>& condition) {
  while (!condition()) {
    if (events_.begin()->first > deadline) return false;
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  return true;
}

void World::trace(const std::string& text) const {
  if (traces_) fmt::print("{:9.4f} {}\n", now_, text);
}

PeerId World::connect(Role role, std::function<void(const wire::Message&)> receive) {
  PeerId peer = std::to_string(++last_connection_);
  if (broker_) connections_.emplace(peer, Connection{role, std::move(receive)});
  return peer;
}

void World::carry(double& busy_until, const wire::Message& message,
                  const std::function<void()>& arrive) {
  const double delay = is_stormy && chance(0.002) ? spread(0.1, 8) : spread(1e-4, 3e-3);
  busy_until = std::max(busy_until, now_ + delay);
  events_.emplace(busy_until, arrive);
  if (is_stormy && may_repeat(message) && chance(0.02)) {
    events_.emplace(busy_until + spread(1e-4, 1), arrive);
  }
}

void World::send(const PeerId& peer, const wire::Message& message) {
  const auto found = connections_.find(peer);
  if (found == connections_.end()) return;
  if (lan) {
    const std::size_t bytes = wire::encode(message).size();
    events_.emplace(lan->carry_in(now_, bytes), [this, peer, message = message, bytes,
                                                 role = found->second.role]() mutable {
      inbox_.emplace_back(Scheduler::Received{peer, role, std::move(message)}, bytes);
      if (inbox_.size() == 1) serve_inbox();
    });
    return;
  }
  carry(found->second.up_busy_until, message,
        [this, peer, message, role = found->second.role, life = broker_life_] {
          if (life != broker_life_) return;
          if (traces_ && !std::holds_alternative<wire::Heartbeat>(message)) {
            trace(fmt::format("from {}: {}", peer, summary_of(message)));
          }
          step(Scheduler::Received{peer, role, message});
        });
}

void World::disconnect(const PeerId& peer) { connections_.erase(peer); }

void World::restart_broker(double seconds_down) {
  if (!broker_) return;
  trace("the broker dies");
  broker_.reset();
  ++broker_life_;
  for (const auto& [peer, connection] : std::exchange(connections_, {})) {
    events_.emplace(std::max(now_, connection.down_busy_until),
                    [receive = connection.receive] { receive(wire::Rejoin{}); });
  }
  missed_.reset();
  after(seconds_down, [this] { start_broker(); });
}

void World::freeze_broker(double seconds) {
  if (!broker_ || missed_) return;
  trace(fmt::format("the broker freezes for {:.1f} s", seconds));
  missed_.emplace();
  after(seconds, [this, life = broker_life_] {
    if (life != broker_life_) return;
    auto events = std::exchange(missed_, std::nullopt).value_or(std::vector<Scheduler::Event>());
    for (auto& event : events) step(std::move(event));
  });
}

void World::tick() {
  step(Scheduler::Tick{});
  after(heartbeat_seconds, [this] { tick(); });
}

void World::serve_inbox() {
  for (; lan && !inbox_.empty(); inbox_.pop_front()) {
    if (lan->broker.free_at > now_) {
      events_.emplace(lan->broker.free_at, [this] { serve_inbox(); });
      return;
    }
    lan->handle(now_, inbox_.front().second);
    step(std::move(inbox_.front().first));
  }
}

void World::step(Scheduler::Event event) {
  if (!broker_) return;
  if (missed_) {
    if (!std::holds_alternative<Scheduler::Tick>(event)) missed_->push_back(std::move(event));
    return;
  }
  std::vector<PeerId> unreachable;
  const double start = lan ? thread_seconds() : 0;
  action::List actions = broker_->step(std::move(event), clock());
  if (lan) lan->schedule(now_, thread_seconds() - start);
  for (auto& action : actions) {
    if (auto* kept = std::get_if<action::KeepHolders>(&action)) stored_.holders = kept->instances;
    auto* send = std::get_if<action::Send>(&action);
    if (send == nullptr) continue;
    if (auto* failure = std::get_if<wire::ItemFailed>(&send->message)) {
      for (const auto& [key, device] : broker_->state().devices) {
        if (device.description.name == "sound" && device.items_done > 0 && device.is_lent()) {
          failure->cause += beside_a_sound_host;
        }
      }
    }
    const wire::Message& message = send->message;
    if (traces_ && !std::holds_alternative<wire::Heartbeat>(message)) {
      trace(fmt::format("  to {}: {}", send->peer, summary_of(message)));
    }
    const auto found = connections_.find(send->peer);
    if (found == connections_.end()) {
      unreachable.push_back(send->peer);
      continue;
    }
    auto arrive = [receive = found->second.receive, message] { receive(message); };
    if (lan) {
      events_.emplace(lan->carry_out(now_, wire::encode(message).size()), std::move(arrive));
    } else {
      carry(found->second.down_busy_until, message, arrive);
    }
  }
  for (const PeerId& peer : unreachable) step(Scheduler::Unreachable{peer});
}

Peer::Peer(World& world, Role role, const std::string& name)
    : world_(world), hello_{role, world.below(UINT64_MAX), name} {
  hello_.keeps = role == Role::worker;
  joined_until_ = world.now();
  dial();
}

void Peer::kill() {
  world_.trace(hello_.name + " is killed");
  is_alive_ = false;
  ++session_;
  world_.disconnect(connection_);
}

void Peer::start_anew() {
  world_.trace(hello_.name + " starts anew");
  is_alive_ = true;
  hello_.instance = world_.below(UINT64_MAX);
  dial();
}

void Peer::cut_off(double seconds) {
  after(0, [this, seconds] {
    world_.trace(fmt::format("{} is cut off for {:.1f} s", hello_.name, seconds));
    cut_off_until_ = world_.now() + seconds;
    dial();
  });
}

bool Peer::has_overstayed_since(double time) const {
  const bool is_away =
      !has_joined_ && world_.now() - joined_until_ > in_seconds(timeouts.closed_worker);
  return is_away || overstayed_until_ >= time;
}

void Peer::freeze(double seconds) {
  if (world_.now() < frozen_until_) return;
  world_.trace(fmt::format("{} freezes for {:.1f} s", hello_.name, seconds));
  frozen_until_ = world_.now() + seconds;
  // A storm may delay its messages besides.
  if (seconds > in_seconds(timeouts.silent_worker) / 2) overstayed_until_ = frozen_until_;
  world_.after(seconds, [this] {
    heard_ = world_.now();
    for (const auto& event : std::exchange(missed_, {})) event();
  });
}

void Peer::send(const wire::Message& message) {
  if (has_joined_) world_.send(connection_, message);
}

void Peer::after(double seconds, const std::function<void()>& event) {
  after_all(seconds, [this, event, session = session_] {
    if (session == session_) event();
  });
}

void Peer::after_all(double seconds, const std::function<void()>& event) {
  world_.after(seconds, [this, event] {
    const auto if_alive = [this, event] {
      if (is_alive_) event();
    };
    if (world_.now() >= frozen_until_) return if_alive();
    missed_.emplace_back(if_alive);
  });
}

void Peer::dial() {
  world_.disconnect(connection_);
  if (std::exchange(has_joined_, false)) {
    joined_until_ = world_.now();
    end_session();
  }
  if (world_.now() < cut_off_until_) {
    ++session_;
    return after(cut_off_until_ - world_.now() + 1e-6, [this] { dial(); });
  }
  heard_ = world_.now();
  connection_ =
      world_.connect(hello_.role, [this, session = ++session_](const wire::Message& message) {
        if (session != session_) return;
        after(0, [this, message] {
          heard_ = world_.now();
          if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
            throw Violation("the broker refused a peer: " + refusal->reason);
          }
          if (std::holds_alternative<wire::Rejoin>(message)) return dial();
          if (!std::holds_alternative<wire::Welcome>(message)) return handle(message);
          if (has_overstayed_since(HUGE_VAL))
            overstayed_until_ = std::max(overstayed_until_, world_.now());
          has_joined_ = true;
          start_session();
        });
      });
  world_.send(connection_, hello_);
  after(heartbeat_seconds, [this] { beat(); });
}

void Peer::beat() {
  if (world_.now() - heard_ > timeout_seconds) return dial();
  send(wire::Heartbeat{});
  after(heartbeat_seconds, [this] { beat(); });
}

}  // namespace dicemill::simulator
