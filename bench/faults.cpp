// How soon a farm gets over a loss, how well it uses unequal devices, and whether its broker grows.
// Brokers and workers are real processes with default settings. The devices are scripted executors
// that sleep, so that a small machine can stand in for a pool.

#include <algorithm>
#include <csignal>
#include <list>

#include "bench/report.hpp"
#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "common/client/client.hpp"
#include "common/client/watcher.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "worker/worker.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr int trials = 3;

void wait_until(const auto& condition) {
  if (!eventually(condition)) throw Error("the farm has stalled");
}

class ScriptedFarm {
 public:
  /// The worker's name is also its tag, so that a job can ask for it.
  Child& add_worker(const std::string& name) {
    Child& worker = workers_.emplace_back(
        Command{.arguments = {own_program(), "worker", broker.token("worker"), name}});
    wait_until([&] { return status().workers.size() == workers_.size(); });
    return worker;
  }

  JobId open_job() {
    const JobId job = client.open_job("bench");
    client.add_variant(job, {{"cpu"}});
    return job;
  }

  /// Waits for this many items; returns the last result.
  RangeResult collect(std::uint64_t items) {
    while (auto event = client.next(60s)) {
      auto* result = std::get_if<RangeResult>(&*event);
      if (result != nullptr && (items -= result->range.size()) == 0) return std::move(*result);
    }
    throw Error("the job has stalled");
  }

  [[nodiscard]] wire::Snapshot status() const { return query_status(token_); }

  TestBroker broker;

 private:
  Token token_ = parse_token(broker.token("submit"));
  std::list<Child> workers_;

 public:
  Client client{token_};
};

// The seconds from signalling a worker until its item starts on the other one, either because the
// broker gave the worker up, or because it duplicated a late range.
double seconds_until_running_elsewhere(int signal) {
  ScriptedFarm farm;
  const Child& ada = farm.add_worker("ada");
  const Child& bob = farm.add_worker("bob");
  farm.client.submit(farm.open_job(), {"sleep 1000000000", 1});
  std::string victim;
  wait_until([&] {
    for (const auto& worker : farm.status().workers) {
      if (worker.state == "working") victim = worker.name;
    }
    return !victim.empty();
  });
  const TimePoint start = Clock::now();
  (victim == "ada" ? ada : bob).signal(signal);
  const RangeResult result = farm.collect(1);
  if (result.worker == victim) throw Error("the signal came too late");
  return in_seconds(Clock::now() - start) - result.compute_seconds;
}

double seconds_until_run_tells(int signal) {
  TestBroker broker;
  Background run({"integrate", "x[0]", "--dim", "1", "--farm", broker.token("submit")});
  run.await("no workers");
  const TimePoint start = Clock::now();
  broker.process().signal(signal);
  run.await("trying again");
  return in_seconds(Clock::now() - start);
}

double worst_of_trials(double (*measure)(int), int signal) {
  double worst = 0;
  for (int trial = 0; trial < trials; ++trial) worst = std::max(worst, measure(signal));
  return worst;
}

// Timed from the submission to the last result, so that the slow start and the end count too.
double share_of_summed_rate() {
  struct Kind {
    std::string name;
    int workers;
    int slowness;
  };
  constexpr std::uint64_t fastest_rate = 100'000;
  constexpr std::uint64_t seconds = 10;
  const TemporaryDirectory folder;
  ScriptedFarm farm;
  const JobId job = farm.client.open_job("unequal");
  std::uint64_t summed_rate = 0;
  for (const Kind& kind : {Kind{"fast", 1, 1}, Kind{"middling", 3, 10}, Kind{"slow", 10, 100}}) {
    for (int copy = 0; copy < kind.workers; ++copy) farm.add_worker(kind.name);
    write_file(folder.path() / kind.name, std::to_string(kind.slowness));
    farm.client.add_variant(job, {{kind.name}, {{"slowness", folder.path() / kind.name}}});
    summed_rate += kind.workers * fastest_rate / kind.slowness;
  }
  const TimePoint start = Clock::now();
  farm.client.submit(
      job, {fmt::format("sleep {}", 1'000'000'000 / fastest_rate), summed_rate * seconds});
  farm.collect(summed_rate * seconds);
  return seconds / in_seconds(Clock::now() - start);
}

double resident_megabytes(pid_t process) {
  const std::string status = read_file(fmt::format("/proc/{}/status", process));
  return std::stod(status.substr(status.find("VmRSS:") + 6)) / 1024;
}

void report_memory(Report& report) {
  constexpr int jobs = 1000;
  constexpr std::uint64_t items = 10'000;
  ScriptedFarm farm;
  farm.add_worker("ada");
  farm.add_worker("bob");
  // While one job stays open, the workers keep their executors.
  farm.client.submit(farm.open_job(), {"work", 1000, 1});
  farm.collect(1000);
  const TemporaryDirectory folder;
  double early = 0;
  for (int count = 1; count <= jobs; ++count) {
    write_file(folder.path() / "data", std::to_string(count));
    const JobId job = farm.client.open_job(fmt::format("job {}", count));
    farm.client.add_variant(job, {{"cpu"}, {{"data", folder.path() / "data"}}});
    farm.client.submit(job, {"work", items, 512});
    farm.collect(items);
    farm.client.close_job(job);
    if (count == jobs / 10) early = resident_megabytes(farm.broker.process().id());
  }
  const double late = resident_megabytes(farm.broker.process().id());
  fmt::print("The broker holds {:.2f} MB after 100 jobs, and {:.2f} MB after 1000.\n", early, late);
  report.below("broker's memory after 1e7 items / after 1e6", late / early, 1.05);
}

bool measure_faults() {
  const TemporaryDirectory home;
  setenv("XDG_CACHE_HOME", (home.path() / "cache").c_str(), 1);
  setenv("XDG_STATE_HOME", (home.path() / "state").c_str(), 1);
  fmt::print("Devices are scripted executors that sleep. Times are the worst of {}.\n", trials);
  Report report;
  report.below("seconds until a killed worker's range runs elsewhere",
               worst_of_trials(seconds_until_running_elsewhere, SIGKILL), 1);
  report.below("seconds until a frozen worker's range runs elsewhere",
               worst_of_trials(seconds_until_running_elsewhere, SIGSTOP), 5);
  report.below("seconds until a run tells of a killed broker",
               worst_of_trials(seconds_until_run_tells, SIGKILL), 5);
  report.below("seconds until a run tells of a frozen broker",
               worst_of_trials(seconds_until_run_tells, SIGSTOP), 5);
  report.at_least("share of the summed rate of 14 devices, 100x apart", share_of_summed_rate(),
                  0.95);
  report_memory(report);
  return report.all_met();
}

void serve_as_worker(const std::string& token, const std::string& name) {
  const StopSignals signals;
  const WorkerOptions options{.name = name,
                              .tags = {name},
                              .devices = {.threads = 1, .device = "cpu"},
                              .dedicated = true,
                              .confinement = {.sandbox = false},
                              .program = FAKE_EXECUTOR};
  Worker(parse_token(token), options, signals.descriptor()).run();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) try {
  if (argc != 4) return dicemill::measure_faults() ? 0 : 1;
  dicemill::serve_as_worker(argv[2], argv[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
