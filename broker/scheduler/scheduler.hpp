#pragma once

#include <variant>

#include "broker/scheduler/dispatcher.hpp"
#include "broker/telemetry/accountant.hpp"
#include "broker/telemetry/farm_report.hpp"

namespace dicemill {

/// How soon a broker gives up on a peer. It tells them, so nobody has to match these unaided.
struct Timeouts {
  std::chrono::milliseconds heartbeat{500};
  /// For a worker, and for the broker as its peers see it.
  std::chrono::milliseconds timeout{4000};
  /// For a submitter, whose jobs end with it.
  std::chrono::milliseconds grace{10'000};

  /// After that, items that run once are kept for their worker for so long: less if its connection
  /// has closed, since it has most likely died then.
  std::chrono::milliseconds silent_worker{30'000};
  std::chrono::milliseconds closed_worker{10'000};
  /// The same for their submitter. A job that another process may resume gets the longer time.
  std::chrono::milliseconds silent_submitter{3'600'000};
  std::chrono::milliseconds closed_submitter{60'000};
};

/// What a broker starts with.
struct SavedState {
  std::vector<wire::TuneRule> rules;
  /// Of the last KeepHolders.
  std::vector<Instance> holders;
  /// Workers keep leases across a restart, so a number must not come again.
  wire::LeaseId last_lease = 0;
};

/// Decides all that a broker does, but owns no socket, file, thread or clock.
class Scheduler {
 public:
  struct Received {
    PeerId peer;
    /// Proved by the peer's key.
    Role role = Role::watch;
    wire::Message message;
    /// As in a PeerState.
    std::string address;
  };
  /// The peer's connection has closed.
  struct Unreachable {
    PeerId peer;
  };
  /// The peer did something that ends its session.
  struct Offence {
    PeerId peer;
    std::string reason;
  };
  /// Due once a heartbeat; more do no harm.
  struct Tick {};
  using Event = std::variant<Received, Unreachable, Offence, Tick>;

  explicit Scheduler(const Timeouts& patience = {}, bool is_private = false, SavedState past = {});
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Replaying the same events and times yields the same actions.
  [[nodiscard]] action::List step(Event event, TimePoint now);

  [[nodiscard]] const FarmState& state() const { return farm_; }
  [[nodiscard]] std::size_t count_workers() const { return worker_names_.size(); }

 private:
  void receive(Received received);
  void greet(const PeerId& peer, Role token_role, wire::Hello hello, std::string address);
  bool from_anyone(const PeerId& peer, const wire::Message& message);
  bool from_submitter(const PeerId& peer, wire::Message& message);
  bool from_worker(const PeerId& peer, wire::Message& message);
  void tell_neighbours(const PeerId& peer, const wire::Usage& usage);
  void lose(const PeerId& peer);
  void tick();
  /// Lets a large pool with nothing to do send fewer heartbeats.
  void set_pace(bool is_tick);
  [[nodiscard]] int slowdown_of(const wire::Hello& hello) const;
  void welcome(const PeerId& peer, const wire::Hello& hello);
  void refuse(const PeerId& peer, const std::string& reason);
  enum class Absence { silent, closed, for_good };
  void drop(const PeerId& peer, const std::string& why, Absence absence);
  void announce_pool();
  [[nodiscard]] std::string unused_name(const std::string& wanted) const;
  void send(const PeerId& peer, wire::Message message);

  Timeouts patience_;
  FarmState farm_;
  action::List actions_;
  Dispatcher dispatcher_;
  Accountant accountant_{farm_, actions_};
  wire::Pool pool_;
  std::set<std::string> worker_names_;
  /// By their token's role and their instance.
  std::map<std::pair<Role, std::uint64_t>, PeerId> instances_;
  /// The workers that yield, by their host.
  std::set<std::pair<std::string, PeerId>> neighbours_;
  TimePoint last_tick_;
  /// Multiplies the heartbeat and the timeout of the workers that can be told so.
  int slowdown_ = 1;
  TimePoint last_with_jobs_;
};

}  // namespace dicemill
