#include <list>
#include <nlohmann/json.hpp>

#include "bench/scale/scale.hpp"
#include "tests/support/farm.hpp"

namespace dicemill::scale {
namespace {

nlohmann::json run_gaussian(const fs::path& run_file, const std::string& where) {
  const Finished run = run_command(
      {.arguments = {DICEMILL_PROGRAM, "run",
                     fs::path(DICEMILL_SOURCE_DIR) / "examples/gaussian.toml", "--rel-error",
                     "1e-12", "--samples", "4e8", "--json", "--run-file", run_file, where}});
  constexpr int budget_spent = 3;
  if (run.exit.status != budget_spent) throw Error("a run failed: {}", run.err);
  return nlohmann::json::parse(run.out);
}

}  // namespace

std::string measure_processes(std::size_t workers) {
  const TemporaryDirectory home;
  setenv("XDG_CACHE_HOME", (home.path() / "cache").c_str(), 1);
  setenv("XDG_STATE_HOME", (home.path() / "state").c_str(), 1);
  const nlohmann::json local = run_gaussian(home.path() / "local.run", "--local");

  TestBroker broker;
  const std::string token = broker.token("worker");
  std::list<Background> processes;
  for (std::size_t number = 0; number < workers; ++number) {
    processes.emplace_back(std::vector<std::string>{"worker", "--farm", token, "--name",
                                                    fmt::format("worker-{}", number), "--dedicated",
                                                    "--device", "cpu", "--threads", "1"});
  }
  for (Background& process : processes) process.await("joined the farm");
  const nlohmann::json farmed =
      run_gaussian(home.path() / "farm.run", "--farm=" + broker.token("submit"));

  if (farmed.at("outputs") != local.at("outputs") || farmed.at("samples") != local.at("samples")) {
    throw Error("the farm gave {}, and the local run {}", farmed.at("outputs").dump(),
                local.at("outputs").dump());
  }
  return fmt::format(
      R"({{"processes": {}, "processes_that_computed": {}, "same_bits": true, "seconds": {:.2f}, "local_seconds": {:.2f}}})",
      workers, farmed.at("workers").size(), farmed.at("seconds").get<double>(),
      local.at("seconds").get<double>());
}

}  // namespace dicemill::scale
