#pragma once

#include <variant>

#include "broker/scheduler/device_manager.hpp"
#include "broker/scheduler/switchboard.hpp"
#include "broker/telemetry/farm_report.hpp"
#include "broker/telemetry/time_tracker.hpp"

namespace dicemill {

/// How soon a broker gives up on a peer. Peers learn what they need of this from its Welcome.
struct Timeouts {
  std::chrono::milliseconds heartbeat{500};
  /// The longest silence of a worker, and of the broker as its peers see it.
  std::chrono::milliseconds timeout{4000};
  /// The longest silence of a submitter, whose jobs end with it.
  std::chrono::milliseconds grace{10'000};

  /// After its session has ended, a worker's items of recoverable jobs are reserved for it this
  /// long. The time is shorter if its connection closed, since it has most likely died then.
  std::chrono::milliseconds silent_worker{30'000};
  std::chrono::milliseconds closed_worker{10'000};
  /// How long a recoverable job waits for its submitter. A job that another process may resume
  /// always gets the longer time.
  std::chrono::milliseconds silent_submitter{3'600'000};
  std::chrono::milliseconds closed_submitter{60'000};
};

/// What a broker starts with.
struct SavedState {
  std::vector<wire::TuneRule> rules;
  /// From the last KeepHolders action.
  std::vector<Instance> holders;
  /// Workers keep leases across a restart, so their numbers must not be used again.
  wire::LeaseId last_lease = 0;
};

/// Decides all that a broker does, but owns no socket, file, thread or clock: events go in, and
/// actions come out. It keeps the peers' sessions itself, and passes submitters' messages to the
/// JobManager and workers' messages to the DeviceManager.
class Scheduler {
 public:
  struct Received {
    PeerId peer;
    /// Proved by the peer's key.
    Role role = Role::watch;
    wire::Message message;
    /// As in a PeerState.
    std::string address;
    std::string token_name = {};
  };
  /// The peer's connection has closed.
  struct Unreachable {
    PeerId peer;
  };
  /// The peer did something that ends its session.
  struct ProtocolError {
    PeerId peer;
    std::string reason;
  };
  /// Due once a heartbeat; more do no harm.
  struct Tick {};
  using Event = std::variant<Received, Unreachable, ProtocolError, Tick>;

  explicit Scheduler(const Timeouts& timeouts = {}, bool is_private = false, SavedState saved = {});
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Replaying the same events and times yields the same actions.
  [[nodiscard]] action::List step(Event event, TimePoint now);

  [[nodiscard]] const FarmState& state() const { return farm_; }
  [[nodiscard]] std::size_t count_workers() const { return worker_names_.size(); }

 private:
  void receive(Received received);
  void open_session(Received received);
  // These return false if the message is not one that such a peer may send.
  bool from_anyone(const PeerId& peer, wire::Message& message);
  bool from_submitter(const PeerId& peer, wire::Message& message);
  bool from_worker(const PeerId& peer, wire::Message& message);
  void tell_neighbours(const PeerId& peer, const wire::Usage& usage);
  void mark_unreachable(const PeerId& peer);
  void tick();
  /// Lets a large pool with nothing to do send fewer heartbeats.
  void adjust_heartbeats(bool is_tick);
  [[nodiscard]] int slowdown_of(const wire::Hello& hello) const;
  void welcome(const PeerId& peer, const wire::Hello& hello);
  void refuse(const PeerId& peer, const std::string& reason);
  enum class Absence { silent, closed, for_good };
  void drop(const PeerId& peer, const std::string& why, Absence absence);
  void announce_pool();
  [[nodiscard]] std::string unused_name(const std::string& wanted) const;

  Timeouts timeouts_;
  FarmState farm_;
  ActionQueue actions_;
  LeaseAllocator allocator_;
  Recovery recovery_{farm_, actions_, allocator_};
  JobManager jobs_{farm_, actions_, allocator_, recovery_};
  DeviceManager devices_{farm_, actions_, allocator_, jobs_};
  TimeTracker time_tracker_{farm_, actions_};
  Switchboard switchboard_{farm_, actions_};
  /// What submitters were last told.
  wire::Pool pool_;
  std::set<std::string> worker_names_;
  /// The workers that yield to a machine's owner, by their host.
  std::set<std::pair<std::string, PeerId>> neighbours_;
  TimePoint last_tick_;
  /// Multiplies the heartbeat and the timeout of the workers that accept a second Welcome.
  int slowdown_ = 1;
  TimePoint last_with_jobs_;
};

}  // namespace dicemill
