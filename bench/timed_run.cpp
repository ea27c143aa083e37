#include "bench/timed_run.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

/// The largest peak resident size among a process and its descendants named `dicemill`.
double peak_megabytes(pid_t process) {
  double peak = 0;
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string word; status >> word;) {
    if (word == "Name:" && status >> word && word != "dicemill") return 0;
    if (word == "VmHWM:" && status >> peak) peak *= 1024e-6;
  }
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process));
  for (pid_t child = 0; children >> child;) peak = std::max(peak, peak_megabytes(child));
  return peak;
}

}  // namespace

TimedRun timed_run(std::vector<std::string> arguments) {
  const TemporaryDirectory folder;
  arguments.insert(arguments.begin(), own_program().parent_path() / "dicemill");
  arguments.emplace_back("--json");
  const Capture out;
  const Capture messages;
  TimedRun run;

  const auto start = Clock::now();
  Child child({.arguments = arguments,
               .directory = folder.path(),
               .descriptors = {-1, out.descriptor(), messages.descriptor()}});
  std::jthread watcher([&run, process = child.id()](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      run.peak_megabytes = std::max(run.peak_megabytes, peak_megabytes(process));
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  });
  const Exit exit = child.wait();
  run.seconds = in_seconds(Clock::now() - start);
  watcher = {};
  // Runs that measure a rate are given a target that they cannot reach, and so exit with status 3.
  const bool fell_short = exit.status == 3;
  if (!exit.succeeded() && !fell_short)
    throw Error("dicemill ended with {}: {}", exit.describe(), messages.text());

  const auto result = nlohmann::ordered_json::parse(out.text());
  run.mean = result.at("outputs").front().at("mean");
  run.has_converged = result.at("status") == "converged";
  run.samples = result.at("samples");
  return run;
}

}  // namespace dicemill
