#include "common/client/machines.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

wire::WorkerStatus worker_on(const std::string& machine, const std::string& address,
                             double load = 0, const std::string& state = "idle") {
  return {.name = "on-" + machine,
          .state = state,
          .machine = machine,
          .host = {.cores = 8, .cpus = 8, .foreign_load = load, .address = address}};
}

std::string hostfile_of(const std::vector<wire::WorkerStatus>& workers, bool only_idle = false) {
  return mpi_hostfile(machines_of(workers, only_idle));
}

TEST_CASE("a hostfile has the cores that nobody uses") {
  const std::vector workers = {
      worker_on("a", "10.0.0.1", 0.4),         worker_on("b", "10.0.0.2", 2.8),
      worker_on("c", "10.0.0.3", 9),           worker_on("d", "10.0.0.4", 0, "working"),
      worker_on("e", "10.0.0.5", 0, "paused"), worker_on("f", "10.0.0.6", 0, "yielding")};
  CHECK(hostfile_of(workers) == "10.0.0.1 slots=8\n10.0.0.2 slots=5\n10.0.0.4 slots=8\n");
  CHECK(hostfile_of(workers, true) == "10.0.0.1 slots=8\n");
}

TEST_CASE("a machine counts once, by its widest view and its least willing worker") {
  std::vector workers = {worker_on("a", "10.0.0.9"), worker_on("b", "10.0.0.2"),
                         worker_on("a", "10.0.0.1", 3)};
  workers[0].host.cores = workers[0].host.cpus = 2;
  CHECK(hostfile_of(workers) == "10.0.0.1 slots=5\n10.0.0.2 slots=8\n");
  CHECK(machines_of(workers, false).at(0).workers.size() == 2);
  workers[0].state = "paused";
  CHECK(hostfile_of(workers) == "10.0.0.2 slots=8\n");
  CHECK(machines_of({worker_on("", "10.0.0.1"), worker_on("", "10.0.0.2")}, false).size() == 2);
}

TEST_CASE("a machine that is silent or not measured is not idle") {
  std::vector workers = {worker_on("a", "10.0.0.1"), worker_on("b", "10.0.0.2")};
  workers[0].heartbeat_age = 3;
  workers[1].host = {.address = "10.0.0.2"};
  CHECK(machines_of(workers, false).at(0).state == "silent");
  CHECK(machines_of(workers, false).at(1).state == "unmeasured");
  CHECK(hostfile_of(workers).empty());
}

TEST_CASE("only an address of a machine's own gets into a hostfile") {
  using namespace std::string_literals;
  for (const std::string& address : {"10.0.0.1 slots=9\nevil"s, "-oProxyCommand=x"s,
                                     "root@10.0.0.1"s, "10.0.0.1\0\nevil"s, ""s}) {
    CHECK(machines_of({worker_on("a", address)}, false).at(0).address.empty());
    CHECK(mpi_hostfile({{.address = address, .free_slots = 1}}).empty());
  }
  CHECK(hostfile_of({worker_on("a\nevil", "10.0.0.1")}) == "10.0.0.1 slots=8\n");
  CHECK(hostfile_of({worker_on("a", "10.0.0.1"), worker_on("b", "10.0.0.1")}).empty());
  CHECK(hostfile_of({worker_on("a", "10.0.0.1"), worker_on("b", "10.0.0.1", 9)}, true).empty());
}

}  // namespace
}  // namespace dicemill
