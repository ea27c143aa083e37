#pragma once

#include <deque>
#include <set>

#include "common/base/range_set.hpp"
#include "common/client/open_jobs.hpp"
#include "tests/simulator/world.hpp"
#include "worker/run_once_jobs.hpp"

namespace dicemill::simulator {

class Host;

/// Where and when each item last began.
struct Runs {
  std::map<std::uint64_t, std::pair<const Host*, double>> last;
  std::uint64_t repeated = 0;
  /// Their job was cancelled, and is then resumed by its user or meets a broker that never knew.
  bool may_start_over = false;
};

/// What a batch is really like. Its payload is its index among all of a history.
struct Work {
  /// Of an item, on the fastest host.
  double item_seconds = 0;
  /// An item that kills every executor.
  std::optional<std::uint64_t> poison;
  /// Its items must not run on two hosts at once, and a crash is their result.
  bool once = false;
  /// If its job has a key.
  std::shared_ptr<Runs> runs;
};
using AllWork = std::vector<Work>;

/// A worker with one or two devices.
class Host : public Peer {
 public:
  enum class Health { sound, crashes, refuses };

  /// `slowness` multiplies the time of every item.
  Host(World& world, const AllWork& work, const std::string& name, double slowness, Health health);

  void yield(double seconds);
  /// Its next lease never ends by itself, though heartbeats go on.
  void wedge() { will_wedge_ = true; }
  void kill_an_executor();

 private:
  struct Task {
    wire::Lease lease;
    Work work;
    bool is_revoked = false;
  };
  struct Device {
    std::deque<Task> queue;
    /// Tells a run that was cut short from the one after it.
    std::uint64_t run = 0;
  };

  void start_session() override;
  void end_session() override;
  void handle(const wire::Message& message) override;
  /// Plays the executors of `once_jobs_`, and passes on its reports.
  void serve_once_jobs();
  void begin_item(const wire::Lease& lease);
  void answer_once_jobs(const wire::Message& answer);
  void take(const wire::Lease& lease);
  void start(Device& device);
  void run_on_core(const Task& task);
  void end_run_after(double seconds, Device& device, const std::function<void()>& end);
  void crash(Device& device, const std::string& cause);
  void return_all(Device& device);
  void tell_availability();

  const AllWork& work_;
  double slowness_;
  Health health_;
  std::map<std::string, Device> devices_;
  /// Whether each loaded job runs per core.
  std::map<std::pair<wire::JobId, std::string>, bool> loaded_;
  std::set<wire::LeaseId> on_cores_;
  std::uint64_t threads_ = 1 + world_.below(3);
  std::map<std::pair<wire::JobId, wire::BatchId>, Work> batches_;
  double yields_until_ = 0;
  bool will_wedge_ = false;

  RunOnceJobs once_jobs_;
  std::map<std::pair<wire::JobId, wire::BatchId>, Work> once_batches_;
  std::map<wire::LeaseId, wire::Lease> running_items_;
  TimePoint alarm_ = TimePoint::max();
};

/// Submits one job's batches, and checks what comes of them.
class Submitter : public Peer {
 public:
  Submitter(World& world, AllWork& work, const std::string& name);

  void cancel();
  /// Gives up one of its open batches, unless its items run once.
  void cancel_batch();
  /// It is killed. If its job has a key, another process resumes it from what this one has counted.
  void restart(double seconds_down);
  [[nodiscard]] bool has_ended() const {
    return (!is_alive() && !will_restart_) || !book_.is_open(job);
  }

  std::uint64_t results = 0;
  std::uint64_t repeats = 0;
  std::uint64_t restarts = 0;
  std::uint64_t batches_cancelled = 0;
  bool is_complete = false;
  bool found_poison = false;
  Times device_time;

 private:
  static constexpr wire::JobId job = 1;
  struct Batch {
    std::uint64_t items = 0;
    Work work;
    RangeSet counted;
    wire::Submit request;
  };

  void start_session() override;
  void handle(const wire::Message& message) override;
  void submit_next();
  void end_batch(wire::BatchId number);
  void count(const wire::Result& result);
  void check_account(const wire::TimeSpent& spent);
  void check_blame(const wire::ItemFailed& failure);

  AllWork& work_;
  std::string name_;
  double item_seconds_;
  wire::OpenJob opening_;
  wire::AddVariant variant_;
  std::uint64_t batches_to_submit_;
  OpenJobs book_;
  bool will_restart_ = false;
  /// Ours, and the broker's.
  using Lives = std::pair<std::uint64_t, std::uint64_t>;
  std::optional<Lives> cancelled_in_;
  std::map<wire::BatchId, Batch> open_;
  /// The bad items of all its batches, since one may be found just as its batch is cancelled.
  std::set<std::pair<wire::BatchId, std::uint64_t>> poisons_;
  wire::BatchId last_batch_ = 0;
  /// Of the devices that are in the farm, in this session.
  std::map<DeviceName, double> accounted_until_;
};

}  // namespace dicemill::simulator
