#pragma once

#include "broker/scheduler/state/job_state.hpp"

namespace dicemill {

struct PeerState {
  [[nodiscard]] bool holds_token(Role role, const std::string& name) const {
    return token_role == role && token_name == name;
  }
  /// Whether it may steer the workers, and everybody's jobs.
  [[nodiscard]] bool keeps_farm() const {
    return hello.role == Role::submit && token_name.empty() && hello.kept_job.empty();
  }

  /// The role that its key proves. The `hello` has the role that it asked for.
  Role token_role = Role::watch;
  wire::Hello hello;
  TimePoint heard;
  wire::Heartbeat heartbeat;
  /// A message to it was lost, so its session cannot go on.
  bool unreachable = false;
  /// The IP address that its connection comes from; empty for our own loopback.
  std::string address;
  wire::HostLoad host;
  TimePoint next_heartbeat;
  /// To whom its token was issued; empty if it has the role's own.
  std::string token_name;
};

/// The entries of one worker in a map by DeviceKey, for a range-based loop.
auto entries_of(auto& by_device, const PeerId& worker) {
  struct Entries {
    [[nodiscard]] auto begin() const { return first; }
    [[nodiscard]] auto end() const { return last; }
    decltype(by_device.begin()) first, last;
  };
  const auto first = by_device.lower_bound({worker, ""});
  auto last = first;
  while (last != by_device.end() && last->first.worker == worker) ++last;
  return Entries{first, last};
}

/// All that a broker knows. After a restart the peers state it all again, except for `rules` and
/// `holders`, which the broker stores. Its parts point to each other, so it must not be copied.
struct FarmState {
  /// These return null if there is none. A submitter knows a job by its own number.
  [[nodiscard]] JobState* find_job(const PeerId& submitter, wire::JobId number);
  [[nodiscard]] DeviceState* find_device(const PeerId& worker, const std::string& device);

  /// Whether a submitter has found the device wrong, in this job or lately in any.
  [[nodiscard]] bool distrusts(const JobState& job, const DeviceState& device) const {
    return job.distrusted.contains(device.name) || distrusted_until.contains(device.name);
  }
  /// Whether the device can make sense of the job's work. Only Dicemill's own devices depend on
  /// the version of its submitter.
  [[nodiscard]] bool understands(const JobState& job, const DeviceState& device) const;
  /// Whether the assignment's device may get a lease of the job now.
  [[nodiscard]] bool may_run(const JobState& job, const Assignment& assignment) const;
  [[nodiscard]] Instance instance_of(const PeerId& peer) const {
    return peers.at(peer).hello.instance;
  }
  [[nodiscard]] std::vector<Instance> list_holders() const;
  /// For a peer that knows the job by this number.
  [[nodiscard]] wire::HintsInForce hints_for(const JobState& job, wire::JobId number) const {
    return {number, list_hints(job.hints.in_force), has_latency_channel};
  }

  /// No other worker will ever join, so none is waited for.
  bool is_private = false;
  /// The time of the event that is being handled.
  TimePoint now;
  std::map<PeerId, PeerState> peers;
  /// The current session of each process, by its token's role and its instance.
  std::map<std::pair<Role, Instance>, PeerId> sessions;
  std::map<DeviceKey, DeviceState> devices;
  std::map<wire::JobId, JobState> jobs;
  LeaseTable leases;
  std::map<DeviceName, TimePoint> distrusted_until;
  /// The workers that may hold items of recoverable jobs. For one that is absent, the value is how
  /// much longer the broker waits for it.
  std::map<Instance, std::optional<Duration>> holders;
  /// How many people have jobs.
  std::size_t people = 0;
  /// The session of the sampler service, if there is one, and what it said last.
  PeerId service;
  wire::ServiceStatus service_status;
  /// The rules of `dicemill tune`, the oldest first.
  std::vector<wire::TuneRule> rules;
  /// Whether any job has a channel in latency mode.
  bool has_latency_channel = false;
  /// How much longer than usual workers now wait between their heartbeats.
  Duration heartbeat_slack{};
};

}  // namespace dicemill
