// An upper bound on what audits cost: the CPU time of all processes in a run on a farm, over that
// in a local run, which has no audits, but no network and fewer leases either. The submitter's CPU
// checks a lone worker, and two check each other. The optional argument is the number of samples.
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>

#include "base/error.hpp"
#include "bench/report.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// Of the children that have ended, with their own.
double cpu_seconds_of_children() {
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

void integrate(const std::string& samples, const std::vector<std::string>& where) {
  std::vector<std::string> arguments = {"integrate", "exp(-x[0] * x[1]) * normal(s)", "--dim=2",
                                        "--method=plain", "--samples=" + samples};
  arguments.insert(arguments.end(), where.begin(), where.end());
  Background run(arguments);
  if (!run.process().wait().succeeded()) throw Error("the run failed: {}", run.err());
}

void integrate_on_farm(const std::string& samples, int worker_count) {
  const TestBroker broker;
  std::list<TestWorker> workers;
  for (int i = 0; i < worker_count; ++i) workers.emplace_back(broker, fmt::format("worker-{}", i));
  integrate(samples, {"--farm", broker.token("submit")});
  for (TestWorker& worker : workers) {
    worker.process().signal(SIGTERM);  // so that it waits for its executor, whose time then counts
    worker.finish();
  }
}

/// Beyond that of a tiny run, since starting a farm's processes is no cost of audits.
double cpu_seconds_of(const auto& run, const std::string& samples) {
  const double start = cpu_seconds_of_children();
  run("1e4");
  const double tiny = cpu_seconds_of_children() - start;
  run(samples);
  return cpu_seconds_of_children() - start - 2 * tiny;
}

void measure_audits(Report& report, int workers, const std::string& samples) {
  const auto locally = [&](const std::string& count) {
    integrate(count, {"--local", "--device=cpu", fmt::format("--threads={}", workers)});
  };
  const auto on_farm = [&](const std::string& count) { integrate_on_farm(count, workers); };
  std::array<double, 3> extras{};
  for (double& extra : extras) {
    const double local = cpu_seconds_of(locally, samples);
    const double farm = cpu_seconds_of(on_farm, samples);
    fmt::print("  {:.2f} s of CPU locally, {:.2f} s on the farm\n", local, farm);
    extra = 100 * (farm / local - 1);
  }
  std::sort(extras.begin(), extras.end());
  report.below(fmt::format("% more CPU time with audits, workers: {}", workers), extras[1], 2);
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    dicemill::integrate("1e4", {"--local", "--device=cpu"});  // fills the cache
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
