// What audits cost: the samples that workers compute twice, plus all of the submitter's CPU time,
// since the submitter does the audits when there is only one worker. Both are measured as shares of
// one run, so changes in the machine's speed cancel out. The optional argument is the run's
// seconds.
#include <sys/resource.h>

#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "bench/report.hpp"
#include "common/base/error.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// The CPU time of our children that have ended, and of their descendants.
double cpu_seconds_of_children() {
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

struct Cost {
  double submitter_seconds = 0;
  double repeated_share = 0;
};

Cost cost_of_run(const TestBroker& broker, int seconds) {
  Background run({"integrate", "exp(-x[0] * x[1]) * normal(s)", "--dim=2", "--method=plain",
                  fmt::format("--time-limit={}s", seconds), "--farm", broker.token("submit")});
  std::this_thread::sleep_for(std::chrono::milliseconds(900 * seconds));
  const auto job = nlohmann::json::parse(broker.status())["jobs"].at(0);
  const double before = cpu_seconds_of_children();
  if (!run.process().wait().succeeded()) throw Error("the run failed: {}", run.err());
  return {cpu_seconds_of_children() - before,
          job["items_repeated"].get<double>() / job["items_done"].get<double>()};
}

void measure_audits(Report& report, int worker_count, int seconds) {
  const TestBroker broker;
  std::list<TestWorker> workers;
  for (int i = 0; i < worker_count; ++i) workers.emplace_back(broker, fmt::format("worker-{}", i));
  constexpr int short_seconds = 3;
  cost_of_run(broker, short_seconds);  // fills the cache
  // The command's start has nothing to do with audits, so it is subtracted.
  const double start_up = cost_of_run(broker, short_seconds).submitter_seconds;
  const Cost cost = cost_of_run(broker, short_seconds + seconds);
  const double submitter_share = (cost.submitter_seconds - start_up) / (seconds * worker_count);
  fmt::print(
      "  {:.2f}% of samples done twice; the submitter's CPU time is {:.2f}% of the workers'\n",
      100 * cost.repeated_share, 100 * submitter_share);
  report.below(fmt::format("% spent on audits, workers: {}", worker_count),
               100 * (cost.repeated_share + submitter_share), 2);
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    dicemill::Report report;
    for (const int workers : {1, 2}) {
      dicemill::measure_audits(report, workers, argc > 1 ? std::stoi(argv[1]) : 15);
    }
    return report.all_met() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
