#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>

#include "broker/scheduler/scheduler.hpp"
#include "tests/simulator/lan.hpp"

namespace dicemill::simulator {

/// Ends the cause of an ItemFailed that was sent while a sound device was at hand. By the time it
/// arrives, the pool may be another.
inline constexpr std::string_view beside_a_sound_host = " (beside a sound host)";

/// The usual one, but with less than an hour to simulate for each submitter that is killed.
inline constexpr Timeouts timeouts = {.silent_submitter = std::chrono::seconds(60)};

/// A rule of the farm was broken.
using Violation = std::logic_error;

/// From the environment.
std::optional<std::uint64_t> number_in(const char* variable);

/// Simulated time, chance, and a network with the real Scheduler in its middle.
class World {
 public:
  World(std::uint64_t seed, bool traces);

  bool chance(double probability) { return between(0, 1) < probability; }
  double between(double low, double high);
  /// Evenly in the logarithm.
  double spread(double low, double high);
  std::uint64_t below(std::uint64_t end) { return random_() % end; }

  [[nodiscard]] double now() const { return now_; }
  [[nodiscard]] TimePoint clock() const;
  void after(double seconds, std::function<void()> event);
  /// Runs events until the condition holds; false if the deadline comes first.
  bool run_until(double deadline, const std::function<bool()>& condition);
  void trace(const std::string& text) const;

  /// `receive` gets the broker's messages in order, and a Rejoin if the broker dies.
  PeerId connect(Role role, std::function<void(const wire::Message&)> receive);
  void send(const PeerId& peer, const wire::Message& message);
  /// What the peer has sent may still arrive.
  void disconnect(const PeerId& peer);
  void restart_broker(double seconds_down);
  /// It does nothing for so long, and then all that it has missed.
  void freeze_broker(double seconds);

  [[nodiscard]] std::uint64_t broker_life() const { return broker_life_; }
  /// Null while the broker is down.
  [[nodiscard]] const FarmState* farm() const { return broker_ ? &broker_->state() : nullptr; }

  /// While it holds, messages are now and then seconds late, or repeated.
  bool is_stormy = true;
  /// With one, messages wait for the broker and its link, instead of taking a random time.
  std::optional<Lan> lan;

 private:
  struct Connection {
    Role role;
    std::function<void(const wire::Message&)> receive;
    /// When the last message in each direction arrives.
    double up_busy_until = 0;
    double down_busy_until = 0;
  };

  void start_broker();
  void tick();
  void serve_inbox();
  void step(Scheduler::Event event);
  void carry(double& busy_until, const wire::Message& message, const std::function<void()>& arrive);

  std::mt19937_64 random_;
  bool traces_;
  double now_ = 0;
  std::multimap<double, std::function<void()>> events_;
  std::optional<Scheduler> broker_;
  std::uint64_t broker_life_ = 0;
  /// Its state folder.
  SavedState stored_;
  /// While it is frozen.
  std::optional<std::vector<Scheduler::Event>> missed_;
  std::map<PeerId, Connection> connections_;
  std::uint64_t last_connection_ = 0;
  /// What has crossed the LAN, and its bytes.
  std::deque<std::pair<Scheduler::Received, std::size_t>> inbox_;
};

/// A session with the broker, as BrokerLink keeps one.
class Peer {
 public:
  Peer(World& world, Role role, const std::string& name);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  void kill();
  /// It does nothing for so long, and then all that it has missed.
  void freeze(double seconds);
  /// Its connection is closed, and it can make no other for so long.
  void cut_off(double seconds);
  [[nodiscard]] bool is_alive() const { return is_alive_; }
  /// Whether it has been away for so long, at some time since then, that a broker may give up on
  /// it.
  [[nodiscard]] bool has_overstayed_since(double time) const;

 protected:
  virtual void start_session() = 0;
  virtual void end_session() {}
  virtual void handle(const wire::Message& message) = 0;

  void send(const wire::Message& message);
  /// Unless the session has ended by then.
  void after(double seconds, const std::function<void()>& event);
  /// In whatever session.
  void after_all(double seconds, const std::function<void()>& event);
  /// As another process, after `kill`.
  void start_anew();

  World& world_;

 private:
  void dial();
  void beat();

  wire::Hello hello_;
  PeerId connection_;
  std::uint64_t session_ = 0;
  bool is_alive_ = true;
  bool has_joined_ = false;
  double frozen_until_ = 0;
  std::vector<std::function<void()>> missed_;
  double heard_ = 0;
  double cut_off_until_ = 0;
  double joined_until_ = 0;
  double overstayed_until_ = -1;
};

}  // namespace dicemill::simulator
