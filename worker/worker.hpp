#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/device_options.hpp"
#include "common/protocol/transport/broker_link.hpp"
#include "worker/confinement.hpp"
#include "worker/devices/device_agent.hpp"
#include "worker/devices/opencl_selection.hpp"
#include "worker/files/job_files.hpp"
#include "worker/host_meter.hpp"
#include "worker/lifetime.hpp"
#include "worker/owner/owner_watch.hpp"
#include "worker/run_once_jobs.hpp"

namespace dicemill {

struct WorkerOptions {
  std::string name;
  /// Added to each device's own tags.
  std::vector<std::string> tags;
  DeviceOptions devices;
  /// Runs executors at normal priority.
  bool dedicated = false;
  Confinement confinement;
  /// `dicemill`, which executors are started from.
  fs::path program = own_program();
  Log log = log_nothing;
  OwnerSettings owner;
  /// As in a Hello. Without it, the worker tells no neighbour what it uses.
  std::string host;
  Duration wedged_after = std::chrono::seconds(10);
  std::function<Duration()> time_suspended = dicemill::time_suspended;
  LifetimeLimits limits;
};

/// A host's agent: it dials the broker, and passes work to one executor per device.
class Worker {
 public:
  enum class Ending { stopped, idle, old };

  /// Throws an InputError if this host has no device that meets the options. The worker ends once
  /// the descriptor `stop` is readable.
  Worker(const Token& token, WorkerOptions options, int stop);
  /// Tells all executors to end first, so that their grace periods overlap.
  ~Worker() {
    for (auto& [id, agent] : agents_) agent.end();
  }

  /// Outlasts any absence of the broker; throws an Error if the broker refuses us.
  Ending run();
  /// Takes no new work, and returns once what it holds is done, its time is up, or it is stopped.
  void drain();

 private:
  void find_devices();
  void add_devices(const std::vector<Device>& found);
  void finish_search();
  void add_device(const Device& device);
  void say_goodbye(TimePoint latest);
  void step();
  void notice_suspension();
  void handle(wire::Message message);
  void start_session(const wire::Welcome& welcome);
  /// Passes a message from the broker or from `once_jobs_` to the devices.
  void give_order(wire::Message message);
  void release_files(wire::JobId job);
  void watch_owner(TimePoint now);
  void apply_policy(TimePoint now);
  void tell_availability(const DeviceAgent& agent);
  void report_usage(TimePoint now);
  [[nodiscard]] bool has_work() const;
  void forget_jobs();
  void pass_on_work();
  void report(const wire::Message& message);
  void wait(TimePoint deadline);

  WorkerOptions options_;
  int stop_;
  std::string address_;
  std::uint64_t instance_ = new_worker_instance();
  OwnerWatch owner_;
  HostMeter meter_{options_.owner.root};
  Duration suspended_;
  Lifetime lifetime_{options_.limits, Clock::now()};
  /// What our last Usage said.
  std::uint64_t threads_wanted_ = 0;
  Network network_;
  // The agents end after the link, so that our goodbye does not wait for their executors.
  std::map<std::string, DeviceAgent> agents_;
  BrokerLink link_;
  JobFiles files_;
  RunOnceJobs once_jobs_;
  std::optional<OpenclSelection> search_;
  std::map<std::pair<wire::JobId, wire::BatchId>, wire::Message> batches_;
  /// Each job and device, from the order to load it until it is closed or refused.
  std::set<std::pair<wire::JobId, std::string>> open_jobs_;
};

}  // namespace dicemill
