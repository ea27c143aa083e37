#include "tests/support/farm.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

using Json = nlohmann::json;

void check_fails(const Words& arguments, int status, std::string_view message) {
  Background command(arguments);
  CHECK(command.finish().status == status);
  CAPTURE(command.err());
  CHECK(command.err().find(message) != std::string::npos);
}

Words environment_with(const std::string& entry) {
  Words environment = {entry};
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    environment.emplace_back(*inherited);
  }
  return environment;
}

bool is_executor(pid_t process) {
  std::ifstream arguments("/proc/" + std::to_string(process) + "/cmdline");
  std::string second;
  std::getline(std::getline(arguments, second, '\0'), second, '\0');
  return second == "executor";
}

bool none_running(const std::vector<pid_t>& processes) {
  return eventually([&] { return std::none_of(processes.begin(), processes.end(), is_running); });
}

TEST_CASE("a slip on the command line gets a suggestion") {
  check_fails({"brokr"}, 2, "did you mean `dicemill broker`?");
  check_fails({"worker", "--thread", "2"}, 2, "did you mean --threads?");
  check_fails({"worker", "--threads"}, 2, "--threads needs a value");
  check_fails({"worker", "--threads", "-1"}, 2, "--threads");
  check_fails({"worker", "--device=gpu"}, 2, "cpu or opencl");
  check_fails({"token"}, 2, "ROLE is required");
  check_fails({"token", "-log(x)"}, 2, "not '-log(x)'");
  check_fails({"status", "extra\x1b"}, 2, "unexpected argument 'extra\\x1b'");
}

TEST_CASE("an error is JSON too under --json") {
  Background status({"status", "--json"});
  CHECK(status.finish().status == 2);
  const Json failure = Json::parse(status.out());
  CHECK(failure["status"] == "failed");
  CHECK(failure["error"].get<std::string>().starts_with("no farm is given"));
}

TEST_CASE("what stands in a broker's way is named") {
  const TestBroker broker;
  const TemporaryDirectory other;
  const std::string elsewhere = "127.0.0.1:" + std::to_string(free_ports());
  check_fails({"broker", "--listen", broker.address(), "--state", other.path()}, 1, "is in use");
  check_fails({"broker", "--listen", elsewhere, "--state", broker.state()}, 1, "another broker");
  check_fails({"token", "worker", "--state", other.path()}, 2, "no broker has run");
  CHECK(fs::status(broker.state() / "secret").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a token can be asked for while the first broker starts") {
  const TemporaryDirectory state;
  Background token({"token", "worker", "--state", state.path()});
  const Background broker(
      {"broker", "--listen", "127.0.0.1:" + std::to_string(free_ports()), "--state", state.path()});
  CHECK(token.finish().succeeded());
  CHECK(token.out().starts_with("dicemill1:"));
}

TEST_CASE("what is wrong with a token is named") {
  TestBroker broker;
  const std::string token = broker.token("watch");
  check_fails({"worker", "--farm", token}, 2, "takes a worker token, not a watch token");
  check_fails({"status", "--farm", token.substr(0, 70)}, 2, "damaged");
  check_fails({"status", "--farm", "@/no/such/file"}, 2, "cannot read /no/such/file");

  const std::string worker_token = broker.token("worker");
  broker.kill();
  check_fails({"status", "--farm", token}, 1, "cannot reach the broker at " + broker.address());
  fs::remove(broker.state() / "secret");
  broker.start();
  check_fails({"worker", "--device", "cpu", "--farm", worker_token}, 2, "another farm");
}

TEST_CASE("status and watch show workers come and go, and their names stay text") {
  TestBroker broker;
  const TemporaryDirectory folder;
  write_file(folder.path() / "token", "\xef\xbb\xbf" + broker.token("watch") + "\r\n");
  const std::string farm = "@" + (folder.path() / "token").string();
  Background watch({"watch"}, environment_with("DICEMILL_FARM=" + farm));
  watch.await(R"("workers":[])");

  TestWorker worker(broker, "ada\x1b[2J\xff", {"--device", "cpu", "--tag", "big", "--tag", "lab"});
  watch.await(R"("event":"join")");
  const Json seen = Json::parse(broker.status())["workers"].at(0);
  CHECK(seen["state"] == "idle");
  CHECK(seen["devices"].at(0)["tags"].back() == "lab");
  Background table({"status", "--farm", farm});
  table.await("1 worker (1 idle), no jobs");
  CHECK((table.out() + watch.out() + worker.err()).find('\x1b') == std::string::npos);

  broker.kill();
  watch.await("trying again");
  broker.start();
  REQUIRE(eventually([&] { return Json::parse(broker.status())["workers"].size() == 1; }));
  worker.process().signal(SIGTERM);
  CHECK(worker.finish().succeeded());
  CHECK(eventually([&] { return Json::parse(broker.status())["workers"].empty(); }));
  watch.process().signal(SIGINT);
  CHECK(watch.finish().status == 130);
}

TEST_CASE("without an OpenCL device, --device opencl is bad input") {
  const TemporaryDirectory no_drivers;
  const TestBroker broker;
  Background worker({"worker", "--farm", broker.token("worker"), "--device", "opencl"},
                    environment_with("OCL_ICD_VENDORS=" + no_drivers.path().string()));
  worker.await("no usable OpenCL device");
  CHECK(worker.finish().status == 2);
}

TEST_CASE("a private farm works under a long TMPDIR, and vanishes after kill -9") {
  const TemporaryDirectory root;
  const fs::path temporary = root.path() / std::string(200, 't');
  fs::create_directory(temporary);
  Background command(
      {"integrate", "x[0]", "--dim", "1", "--samples", "1e15", "--device", "cpu", "--threads", "1"},
      environment_with("TMPDIR=" + temporary.string()));
  std::vector<pid_t> processes;
  REQUIRE(eventually([&] {
    processes = descendants(command.process().id());
    return std::any_of(processes.begin(), processes.end(), is_executor);
  }));
  command.process().signal(SIGKILL);
  CHECK(none_running(processes));
  CHECK(fs::is_empty(temporary));
}

}  // namespace
}  // namespace dicemill
