// Whether the ledger finds delays that we plant. One real run on three worker processes has a round
// for each kind of delay, and this program times each delay itself. This program is also the model:
// its points only sleep, so that a small machine can stand in for a pool.

#include "cli/imbalance/ledger.hpp"

#include <dicemill/serve.h>
#include <fcntl.h>

#include <cmath>
#include <csignal>
#include <dicemill/dicemill.hpp>
#include <future>
#include <thread>

#include "bench/report.hpp"
#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// The real start of an executor also counts as loading, so the planted delay must be much longer.
constexpr double seconds_to_load = 2.5;
/// Points are equal, and longer than the load. Otherwise the broker would duplicate late ones.
constexpr double usual_seconds = 3;

void sleep_seconds(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

/// A point sleeps for x[0] seconds. If x[1] is above 1, the first attempt at it hangs instead.
void serve_sleeping_points(const char* mark) {
  sleep_seconds(seconds_to_load);
  dicemill_points batch = {};
  while (dicemill_next_points(&batch) != 0) {
    for (std::int64_t i = 0; i < batch.count; ++i) {
      const double* x = batch.x + i * batch.axes;
      const bool hangs = x[1] > 1 && Descriptor(open(mark, O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      // Only probes come in larger batches here, and they would multiply each delay.
      if (batch.count == 1) sleep_seconds(hangs ? 100 : x[0]);
      batch.out[i] = x[0];
    }
  }
}

struct Plant {
  std::string what;
  TimeKind kind;
  double device_seconds;
};

/// Plants one delay in each round.
class Planter final : public Sampler {
 public:
  explicit Planter(fs::path owner_folder) : owner_folder_(std::move(owner_folder)) {}

  void run(Session& session) override {
    const TimePoint start = Clock::now();
    const auto round_of = [&](const std::vector<Point>& points) {
      const TimePoint begin = Clock::now();
      evaluate_points(session, points);
      return in_seconds(Clock::now() - begin);
    };

    const Point usual{{usual_seconds, 0}};

    round_of({usual, usual, usual});
    plants.push_back({"a slow load", TimeKind::loading, 3 * seconds_to_load});

    sleep_seconds(2);
    round_of({usual, usual, usual});
    plants.push_back({"a slow sampler", TimeKind::sampler, 3 * 2});

    round_of({usual, usual, {{usual_seconds + 2, 0}}});
    plants.push_back({"a straggler", TimeKind::round_end, 2 * 2});

    const TimePoint before_kill = Clock::now();
    auto kill = std::async(std::launch::async, [&] {
      sleep_seconds(2);
      cy_.process().signal(SIGKILL);
      return Clock::now();
    });
    round_of({usual, usual, usual});
    const TimePoint killed = kill.get();
    plants.push_back({"a killed worker", TimeKind::lost, in_seconds(killed - before_kill)});

    plants.push_back(
        {"a duplicate", TimeKind::duplicated, round_of({usual, {{usual_seconds, 2}}})});

    const TimePoint paused = steer_bob("pause", "\"paused\"", true);
    sleep_seconds(3);
    const TimePoint unpaused = steer_bob("unpause", "\"paused\"", false);
    round_of({usual});
    plants.push_back({"an owner's pause", TimeKind::yielded, in_seconds(unpaused - paused)});

    device_seconds = 2 * in_seconds(Clock::now() - start) + in_seconds(killed - start);
    session.report({.outputs = {{}}});
  }

  TestBroker broker;
  /// By round.
  std::vector<Plant> plants;
  double device_seconds = 0;

 private:
  /// Runs an owner's command for the worker bob, and returns the time when `status` shows its
  /// effect.
  TimePoint steer_bob(const std::string& command, std::string_view state, bool has_state) {
    const Finished done = run_command({{DICEMILL_PROGRAM, command, "--owner-dir", owner_folder_}});
    const auto shows = [&] {
      return (broker.status().find(state) != std::string::npos) == has_state;
    };
    if (!done.exit.succeeded() || !eventually(shows))
      throw Error("cannot {}: {}", command, done.err);
    return Clock::now();
  }

  static std::vector<std::string> flags(const fs::path& owner_folder) {
    return {"--device", "cpu", "--threads", "1", "--no-sandbox", "--owner-dir", owner_folder};
  }

  fs::path owner_folder_;
  TemporaryDirectory nobody_;
  TestWorker ada_{broker, "ada", flags(nobody_.path())};
  TestWorker bob_{broker, "bob", flags(owner_folder_)};
  TestWorker cy_{broker, "cy", flags(nobody_.path())};
};

double percent_off(double found, double truth) { return 100 * std::abs(found / truth - 1); }

bool measure_ledger() {
  const TemporaryDirectory folder;
  const TemporaryDirectory owner;
  const fs::path job = folder.path() / "planted.toml";
  const fs::path run_file = folder.path() / "planted.run";
  write_file(job, fmt::format("[model]\nbounds = [[0, 10], [-1, 10]]\n[[model.program]]\n"
                              "command = ['{}', '{}']\nserve = true\n",
                              own_program().string(), (folder.path() / "tried").string()));
  Planter planter(owner.path());
  run(job, planter, {.run_file = run_file, .farm = planter.broker.token("submit")});

  Report report;
  for (std::size_t round = 0; round < planter.plants.size(); ++round) {
    const auto& [what, kind, planted] = planter.plants[round];
    const double found = read_ledger(RunReader(run_file), {round, round}).seconds[kind];
    fmt::print("  planted {:.3f} s, found {:.3f} s {}\n", planted, found, text_of(kind).label);
    report.below(fmt::format("% off for {}", what), percent_off(found, planted), 10);
  }
  const double total = read_ledger(RunReader(run_file)).seconds.sum();
  fmt::print("  the devices had {:.3f} s, the ledger has {:.3f} s\n", planter.device_seconds,
             total);
  report.below("% off for all of the devices' time", percent_off(total, planter.device_seconds), 1);
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    if (argc == 1) return dicemill::measure_ledger() ? 0 : 1;
    dicemill::serve_sleeping_points(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
