// What audits cost on a farm of one worker, which the submitter's CPU checks, and of two, which
// check each other. The optional argument is the number of samples.
#include <fstream>
#include <list>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.hpp"
#include "bench/report.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

bool is_arbiter(pid_t process) {
  std::ifstream arguments(fmt::format("/proc/{}/cmdline", process));
  std::string second;
  std::getline(std::getline(arguments, second, '\0'), second, '\0');
  return second == "arbiter";
}

/// CPU seconds by process, as last seen.
using CpuTimes = std::map<pid_t, double>;

void note_cpu_time(CpuTimes& times, pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) return;
  times[process] = static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

double total_of(const CpuTimes& times) {
  double total = 0;
  for (const auto& [process, seconds] : times) total += seconds;
  return total;
}

double samples_computed(const TestBroker& broker) {
  const auto status = nlohmann::json::parse(broker.status());
  double samples = 0;
  for (const auto& worker : status.at("workers")) {
    for (const auto& device : worker.at("devices"))
      samples += device.at("items_done").get<double>();
  }
  return samples;
}

void measure_audits(Report& report, int worker_count, const std::string& samples) {
  const TestBroker broker;
  std::list<TestWorker> workers;
  for (int i = 0; i < worker_count; ++i) workers.emplace_back(broker, fmt::format("worker-{}", i));
  Background run({"integrate", "exp(-x[0] * x[1]) * normal(s)", "--dim", "2", "--method", "plain",
                  "--samples", samples, "--json", "--farm", broker.token("submit")});
  CpuTimes arbiters;
  CpuTimes executors;
  while (!run.process().poll()) {
    for (const pid_t child : descendants(run.process().id())) {
      if (is_arbiter(child)) note_cpu_time(arbiters, child);
    }
    for (TestWorker& worker : workers) {
      for (const pid_t child : descendants(worker.process().id())) note_cpu_time(executors, child);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  if (!run.finish().succeeded()) throw Error("the run failed: {}", run.err());

  const double counted = nlohmann::json::parse(run.out()).at("samples");
  const double repeated = 100 * (samples_computed(broker) / counted - 1);
  const double checked = 100 * total_of(arbiters) / total_of(executors);
  fmt::print("  {:.1f} s of the workers' CPU; they repeated {:.2f}%, and the submitter {:.2f}%\n",
             total_of(executors), repeated, checked);
  report.below(fmt::format("% of the work that is done twice, with {} workers", worker_count),
               repeated + checked, 2);
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    dicemill::Report report;
    for (const int workers : {1, 2}) {
      dicemill::measure_audits(report, workers, argc > 1 ? argv[1] : "2e9");
    }
    return report.all_met() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
