#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/broker_link.hpp"
#include "protocol/device_options.hpp"
#include "worker/confinement.hpp"
#include "worker/device_agent.hpp"
#include "worker/devices.hpp"
#include "worker/job_files.hpp"

namespace dicemill {

struct WorkerOptions {
  std::string name;
  /// Added to each device's own.
  std::vector<std::string> tags;
  DeviceOptions devices;
  /// Runs executors at normal priority.
  bool dedicated = false;
  Confinement confinement;
  /// `dicemill`, which executors are started from.
  fs::path program = own_program();
  Log log = log_nothing;
};

/// A host's agent: it dials the broker, and passes work to one executor per device.
class Worker {
 public:
  /// Throws an InputError if this host has no device that meets the options. The worker ends once
  /// the descriptor `stop` is readable.
  Worker(const Token& token, WorkerOptions options, int stop);

  /// Outlasts any absence of the broker; throws an Error if the broker refuses us.
  void run();

 private:
  void find_devices();
  void add_devices(const std::vector<Device>& found);
  void finish_search();
  void add_device(const Device& device);
  void handle(wire::Message message);
  void forget_jobs();
  void pass_on_work();
  void wait();

  WorkerOptions options_;
  int stop_;
  std::string address_;
  Network network_;
  // The agents end after the link, so that our goodbye does not wait for their executors.
  std::map<std::string, DeviceAgent> agents_;
  BrokerLink link_;
  JobFiles files_;
  std::optional<OpenclSearch> search_;
  std::map<std::pair<wire::JobId, wire::BatchId>, wire::Message> batches_;
};

}  // namespace dicemill
