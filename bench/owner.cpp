// What a worker costs its machine's owner. The optional argument is the length of the owner's job
// in seconds.
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "bench/report.hpp"
#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "worker/owner/processes.hpp"
#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

void spin(std::uint64_t steps) {
  volatile double x = 0.5;
  for (std::uint64_t step = 0; step < steps; ++step) x = 3.9 * x * (1 - x);
}

double seconds_of(const auto& action) {
  const TimePoint start = Clock::now();
  action();
  return in_seconds(Clock::now() - start);
}

/// Two threads in a session of their own, as a second login would start them. Returns their time.
double owners_job(std::uint64_t steps, const auto& meanwhile) {
  return seconds_of([&] {
    const pid_t job = fork();
    if (job < 0) throw_errno("start the owner's job");
    if (job == 0) {
      setsid();
      std::thread second(spin, steps);
      spin(steps);
      second.join();
      _exit(0);
    }
    meanwhile();
    waitpid(job, nullptr, 0);
  });
}

double cores_used_by(pid_t worker, Duration window) {
  const double before = total_cpu_seconds(family_of(worker));
  const double seconds = seconds_of([&] { std::this_thread::sleep_for(window); });
  return (total_cpu_seconds(family_of(worker)) - before) / seconds;
}

/// The physical cores on which the kernel would now run the worker's executors.
std::size_t cores_held_by(pid_t worker) {
  Cpus cpus;
  for (const pid_t process : family_of(worker)) {
    // Count only executors that can run: not stopped ones, and not the worker itself.
    if (process == worker || !any_runnable({process})) continue;
    const Cpus allowed = allowed_cpus(process);
    cpus.insert(cpus.end(), allowed.begin(), allowed.end());
  }
  return physical_cores(cpus, "/").size();
}

/// The seconds until the worker is down to `most` cores and stays there.
double seconds_to_give_back(pid_t worker, std::size_t most, Duration patience) {
  const TimePoint start = Clock::now();
  TimePoint last_over = start;
  while (Clock::now() < std::min(last_over + 500ms, start + patience)) {
    if (cores_held_by(worker) > most) last_over = Clock::now();
    std::this_thread::sleep_for(25ms);
  }
  return in_seconds(last_over - start);
}

bool measure(double job_seconds) {
  const TemporaryDirectory home;
  for (const char* name : {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "DICEMILL_OWNER_DIR"}) {
    setenv(name, home.path().c_str(), 1);
  }
  const std::size_t cores = physical_cores(allowed_cpus(), "/").size();
  const auto cpus = static_cast<double>(allowed_cpus().size());
  constexpr std::uint64_t trial_steps = 50'000'000;
  const auto steps =
      static_cast<std::uint64_t>(trial_steps * job_seconds / seconds_of([] { spin(trial_steps); }));
  const TestBroker broker;
  Background worker({"worker", "--farm", broker.token("worker"), "--device", "cpu", "--ignore",
                     "input", "--ignore", "battery"});
  worker.await("joined the farm");
  const pid_t id = worker.process().id();
  const auto await_full_speed = [&] {
    if (!eventually([&] { return cores_used_by(id, 250ms) > cpus - 0.5; })) {
      throw Error("the worker does not get the whole machine; is it quiet?\n{}", worker.err());
    }
  };

  std::vector<double> slowdowns;
  double given_back = 0;
  double retaken = 0;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const double alone = owners_job(steps, [] {});
    Background farm_job({"integrate", "exp(sin(x[0] + x[1]))", "--dim", "2", "--method", "plain",
                         "--samples", "1e14", "--farm", broker.token("submit")});
    await_full_speed();
    double giving = 0;
    const double beside = owners_job(steps, [&] {
      giving = seconds_to_give_back(id, cores - std::min<std::size_t>(cores, 2), 2s);
    });
    const double retaking = seconds_of(await_full_speed);
    fmt::print("  alone {:.2f} s, beside {:.2f} s; given back in {:.2f} s, retaken in {:.2f} s\n",
               alone, beside, giving, retaking);
    slowdowns.push_back(100 * (beside / alone - 1));
    given_back = std::max(given_back, giving);
    retaken = std::max(retaken, retaking);
    farm_job.process().signal(SIGINT);
    farm_job.finish();
    eventually([&] { return family_of(id).size() == 1; });
  }
  std::sort(slowdowns.begin(), slowdowns.end());

  Report report;
  report.below("the owner's job: percent slower beside a worker", slowdowns[1], 5);
  report.below("seconds to give cores back", given_back, 1);
  report.below("seconds to take them again", retaken, 15);
  report.below("an idle worker: percent of a core", 100 * cores_used_by(id, 10s), 0.5);
  const auto kib = number_after(peek(fmt::format("/proc/{}/status", id)), "VmRSS:");
  report.below("an idle worker: megabytes", kib.value() * 1024e-6, 15);
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  using namespace dicemill;
  try {
    return measure(argc > 1 ? parse_duration(argv[1], "the job's length") : 10) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
