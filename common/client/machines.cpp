#include "common/client/machines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "common/protocol/host.hpp"

namespace dicemill {
namespace {

using WorkersOfMachine = std::vector<const wire::WorkerStatus*>;

// Four heartbeats.
constexpr double longest_silence = 2;

bool is_heard(const wire::WorkerStatus* worker) { return worker->heartbeat_age <= longest_silence; }

// Each worker measures the CPUs that it may use, so the widest view counts, and then the gloomiest.
const wire::WorkerStatus& best_witness(const WorkersOfMachine& workers) {
  const auto rank = [](const wire::WorkerStatus* worker) {
    const wire::HostLoad& host = worker->host;
    return std::tuple(is_heard(worker), host.cpus, host.own_load + host.foreign_load);
  };
  return **std::max_element(workers.begin(), workers.end(),
                            [&](auto* left, auto* right) { return rank(left) < rank(right); });
}

const wire::WorkerStatus* find_in_state(const WorkersOfMachine& workers,
                                        std::initializer_list<std::string_view> states) {
  const auto found = std::find_if(workers.begin(), workers.end(), [&](const auto* worker) {
    return std::find(states.begin(), states.end(), worker->state) != states.end();
  });
  return found == workers.end() ? nullptr : *found;
}

void judge_machine(HostInfo& machine, const WorkersOfMachine& workers) {
  if (std::none_of(workers.begin(), workers.end(), is_heard)) {
    machine.state = "silent";
  } else if (const auto* kept = find_in_state(workers, {"yielding", "paused", "draining"})) {
    // What the farm may not use is not for its users' other programs either.
    machine.state = kept->state;
    machine.reason = kept->reason;
  } else if (machine.cores == 0) {
    machine.state = "unmeasured";
  } else {
    constexpr double most_cores = 1e6;  // it is a worker's word
    const double cores = std::min(static_cast<double>(machine.cores), most_cores);
    const double load = machine.own_load + machine.foreign_load;
    machine.free_slots = static_cast<std::uint64_t>(std::round(std::max(cores - load, 0.0)));
    machine.state = load < std::max(0.5, cores / 20) ? "idle" : "busy";
    if (find_in_state(workers, {"working", "loading"}) != nullptr) machine.state = "working";
  }
}

HostInfo describe_machine(const WorkersOfMachine& workers) {
  const wire::HostLoad& host = best_witness(workers).host;
  HostInfo machine{.name = workers.front()->name,
                   .address = is_ip_address(host.address) ? host.address : "",
                   .cores = host.cores,
                   .cpus = host.cpus,
                   .own_load = host.own_load,
                   .foreign_load = host.foreign_load,
                   .memory_total = host.memory_total,
                   .memory_available = host.memory_available};
  for (const auto* worker : workers) machine.workers.push_back(worker->name);
  judge_machine(machine, workers);
  return machine;
}

}  // namespace

std::vector<HostInfo> machines_of(const std::vector<wire::WorkerStatus>& workers, bool only_idle) {
  std::vector<WorkersOfMachine> groups;
  std::map<std::string, std::size_t> places;
  for (const wire::WorkerStatus& worker : workers) {
    const std::size_t place = worker.machine.empty()
                                  ? groups.size()
                                  : places.emplace(worker.machine, groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(&worker);
  }
  std::vector<HostInfo> machines;
  std::map<std::string, int> sharers;
  for (const WorkersOfMachine& group : groups) {
    ++sharers[machines.emplace_back(describe_machine(group)).address];
  }
  // An address that several share is a router's, and leads to none of them.
  for (HostInfo& machine : machines) {
    if (sharers[machine.address] > 1) machine.address.clear();
  }
  if (only_idle) std::erase_if(machines, [](const HostInfo& one) { return !one.is_idle(); });
  return machines;
}

std::string mpi_hostfile(const std::vector<HostInfo>& machines) {
  std::string text;
  for (const HostInfo& machine : machines) {
    if (machine.free_slots > 0 && is_ip_address(machine.address)) {
      text += fmt::format("{} slots={}\n", machine.address, machine.free_slots);
    }
  }
  return text;
}

}  // namespace dicemill
