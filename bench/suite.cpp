// Whether a run is ever `converged` and wrong, on problems that were chosen to mislead it.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#include "bench/report.hpp"
#include "tests/support/problems.hpp"

namespace dicemill {
namespace {

struct Settings {
  int seeds = 20;
  int first_seed = 1;
  double target = 1e-3;
  double seconds = 20;
  std::string method = "auto";
  unsigned threads = available_cores();
  std::string file;
  std::vector<std::string> names;
  bool verbose = false;
};

/// A problem's runs. A pull is a converged run's true error divided by its stated error.
struct Runs {
  std::vector<double> pulls;
  std::map<std::string_view, int> other_endings;
  int count = 0;
  double samples = 0;
  double seconds = 0;

  [[nodiscard]] int beyond(double errors) const {
    const auto is_beyond = [&](double pull) { return !(std::fabs(pull) <= errors); };
    return static_cast<int>(std::count_if(pulls.begin(), pulls.end(), is_beyond));
  }
};

Runs run_seeds(const Problem& problem, const Settings& settings) {
  Study study(problem);
  const Goal goal{.rel_error = std::min(settings.target, problem.target),
                  .samples = 10'000'000'000,
                  .time_limit_seconds = settings.seconds};
  Runs runs;
  for (int seed = settings.first_seed; runs.count < settings.seeds; ++seed) {
    const Result result = study.run(settings.method, goal, seed);
    const double pull = problem.pull_of(result.outputs.at(0));
    ++runs.count;
    runs.samples += static_cast<double>(result.samples);
    runs.seconds += result.seconds;
    if (result.status == Status::converged) {
      runs.pulls.push_back(pull);
    } else {
      ++runs.other_endings[name_of(result.status)];
    }
    if (settings.verbose || (result.status == Status::converged && !(std::fabs(pull) <= 5))) {
      fmt::print("  {} seed {}: {} {:.8g} +- {:.2g}, pull {:.1f}, {} samples, {}; {}; {}\n",
                 problem.name, seed, name_of(result.status), result.outputs[0].mean,
                 result.outputs[0].error.value_or(NAN), pull, result.samples, result.method,
                 result.reason, fmt::join(result.warnings, "; "));
    }
  }
  return runs;
}

void print_row(const std::string& name, const Runs& runs) {
  double mean_pull = 0;
  for (const double pull : runs.pulls) mean_pull += pull / static_cast<double>(runs.pulls.size());
  std::string others;
  for (const auto& [ending, count] : runs.other_endings)
    others += fmt::format("  {} {}", count, ending);
  fmt::print("{:<34}{:>10}{:>8}{:>6}{:>11.2f}{:>9.1e}{:>9.3f}{}\n", name, runs.pulls.size(),
             runs.pulls.size() - runs.beyond(2), runs.beyond(5), mean_pull,
             runs.samples / runs.count, runs.seconds / runs.count, others);
  std::fflush(stdout);
}

bool measure(const Settings& settings) {
  std::vector<Problem> problems =
      settings.file.empty() ? hard_problems() : read_problems(settings.file);
  keep_named(problems, settings.names);
  fmt::print("{:<34}{:>10}{:>8}{:>6}{:>11}{:>9}{:>9}\n", "problem", "converged", "covered", "wrong",
             "mean pull", "samples", "seconds");
  std::vector<Runs> all(problems.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = 0; (i = next++) < problems.size();) {
      try {
        all[i] = run_seeds(problems[i], settings);
        print_row(problems[i].name, all[i]);
      } catch (const std::exception& error) {
        fmt::print("{:<34}failed: {}\n", problems[i].name, error.what());
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned i = 0; i < settings.threads; ++i) threads.emplace_back(work);
  }

  double converged = 0, uncovered = 0, wrong = 0, solved = 0;
  for (const Runs& runs : all) {
    converged += static_cast<double>(runs.pulls.size());
    uncovered += runs.beyond(2);
    wrong += runs.beyond(5);
    solved += static_cast<int>(runs.pulls.size()) == settings.seeds && runs.beyond(5) == 0 ? 1 : 0;
  }
  fmt::print("{} of {} problems were solved with every seed\n", solved, all.size());
  Report report;
  report.below("runs that converged over five errors off", wrong, 1);
  report.at_least("% of converged runs within two errors", 100 - 100 * uncovered / converged, 94);
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) try {
  dicemill::Settings settings;
  CLI::App app("Runs each problem to a relative target with many seeds, on one thread each.");
  app.option_defaults()->always_capture_default();
  app.add_option("--seeds", settings.seeds);
  app.add_option("--first-seed", settings.first_seed);
  app.add_option("--rel-error", settings.target, "A problem may have a tighter one of its own");
  app.add_option("--seconds", settings.seconds, "The time limit of each run");
  app.add_option("--method", settings.method);
  app.add_option("--threads", settings.threads, "How many problems run at once");
  app.add_option("--file", settings.file, "Other problems, as in tests/support/suites.json");
  app.add_flag("--verbose", settings.verbose, "Print every run");
  app.add_option("names", settings.names, "Only the problems with one of these in their names");
  CLI11_PARSE(app, argc, argv);
  return dicemill::measure(settings) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
