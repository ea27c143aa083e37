// How quickly small jobs answer: in an open session, from the shell, and as the points of a sweep.
// It reaches Dicemill only as a user does, through the public API and the `dicemill` program.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <dicemill/farm.hpp>
#include <map>
#include <numbers>

#include "bench/peers/lepage.hpp"
#include "bench/report.hpp"
#include "common/base/clock.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

constexpr double small_rel_error = 1e-3;

/// An integral over the unit cube with a parameter `a`. lepage_small.py knows it by its name.
struct SmallIntegral {
  std::string name;
  std::string expression;
  std::size_t dimensions = 0;
  double (*exact)(double a) = nullptr;

  [[nodiscard]] Job job() const {
    Job made = integral_job(expression, std::vector<Bounds>(dimensions), {{"a", 1}});
    made.goal.rel_error = small_rel_error;
    return made;
  }

  /// Throws unless the result is right, since a quick wrong answer must not count.
  void check(const Result& result, double a) const {
    const double mean = result.outputs.at(0).mean;
    if (result.status == Status::converged && std::abs(mean / exact(a) - 1) <= 4 * small_rel_error)
      return;
    throw Error("{} with a = {} is {}, but the run ended {} with {}", expression, a, exact(a),
                name_of(result.status), mean);
  }
};

const SmallIntegral exponential_integral{
    "exponential", "exp(-a * x[0] * x[1])", 2,
    [](double a) { return (std::numbers::egamma + std::log(a) - std::expint(-a)) / a; }};
const SmallIntegral product_integral{
    "product", "sin(a * x[0]) * cos(x[1]) * exp(x[2])", 3,
    [](double a) { return (1 - std::cos(a)) / a * std::sin(1.0) * std::expm1(1.0); }};
const SmallIntegral peak_integral{
    "peak",
    "exp(-25 * a * (pow(x[0] - 0.5, 2) + pow(x[1] - 0.5, 2) + pow(x[2] - 0.5, 2) + pow(x[3] - 0.5, "
    "2)))",
    4, [](double a) {
      return std::pow(std::sqrt(std::numbers::pi / (25 * a)) * std::erf(2.5 * std::sqrt(a)), 4);
    }};

/// Values of `a` from 0.9 to 1.1.
std::vector<double> parameter_values(int count) {
  std::vector<double> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) values.push_back(0.9 + 0.2 * i / (count - 1));
  return values;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

/// Prints and returns the median seconds of a call. A first call, which compiles, is not timed.
double time_calls(Farm& farm, const SmallIntegral& problem, const std::vector<double>& values,
                  std::optional<std::uint64_t> looks) {
  Job job = problem.job();
  job.looks = looks;
  farm.run(job);
  std::vector<double> times;
  std::vector<double> samples;
  for (const double a : values) {
    const TimePoint start = Clock::now();
    set_parameter(job, "a", a);
    const JobResult all = farm.run(job);
    times.push_back(in_seconds(Clock::now() - start));
    problem.check(all.points.at(0), a);
    samples.push_back(static_cast<double>(all.points.at(0).samples));
  }
  const std::string who = looks ? fmt::format("Dicemill, looks = {}", *looks) : "Dicemill";
  fmt::print("  {:<42}{:>9.3f} ms, {:.0f} samples\n", who, 1e3 * median_of(times),
             median_of(samples));
  return median_of(times);
}

/// Prints and returns the median seconds of vegas's quickest call; nothing if it is not installed.
std::optional<double> time_vegas(const SmallIntegral& problem, const std::vector<double>& values) {
  auto calls = nlohmann::json::array();
  for (const double a : values) calls.push_back({a, problem.exact(a)});
  const auto figures = run_lepage("lepage_small.py",
                                  {problem.name, fmt::format("{}", small_rel_error), calls.dump()});
  if (!figures) {
    fmt::print("  vegas: skipped, since it is not installed (`bench/run compare --install`)\n");
    return std::nullopt;
  }
  const double seconds = figures->at("seconds");
  fmt::print("  {:<42}{:>9.3f} ms, neval = {}\n", "vegas, with the fewest evaluations",
             1e3 * seconds, figures->at("evaluations").get<int>());
  if (figures->contains("seconds_by_default")) {
    fmt::print("  {:<42}{:>9.3f} ms\n", "vegas, with its default 10 times 1,000",
               1e3 * figures->at("seconds_by_default").get<double>());
  }
  return seconds;
}

void measure_session(Report& report) {
  Farm farm({.farm = ""});
  const std::vector<double> values = parameter_values(41);
  for (const SmallIntegral* problem : {&exponential_integral, &product_integral, &peak_integral}) {
    fmt::print("{} to {:g}, medians of {} calls\n", problem->expression, small_rel_error,
               values.size());
    const double ours = time_calls(farm, *problem, values, std::nullopt);
    const double with_few_looks = time_calls(farm, *problem, values, 4096);
    const std::optional<double> theirs = time_vegas(*problem, values);
    if (!theirs) continue;
    const std::string what = problem->name + ": our time over vegas's";
    if (problem == &exponential_integral) {
      report.below(what, ours / *theirs, 0.5);
    } else {
      Report::aside(what, ours / *theirs, "no target");
    }
    Report::aside("the same with looks = 4096", with_few_looks / *theirs, "no target");
  }
}

std::string output_of_command(const std::vector<std::string>& arguments) {
  const Finished finished = run_command({.arguments = arguments});
  if (!finished.exit.succeeded()) throw Error("{} failed: {}", arguments.at(0), finished.err);
  return finished.out;
}

double seconds_of_command(const std::vector<std::string>& arguments) {
  const TimePoint start = Clock::now();
  output_of_command(arguments);
  return in_seconds(Clock::now() - start);
}

void measure_shell(Report& report) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "empty.c", "");
  const char* clang = std::getenv("DICEMILL_CLANG");
  const auto compile = [&] {
    return seconds_of_command({clang == nullptr ? "clang" : clang, "-c", folder.path() / "empty.c",
                               "-o", folder.path() / "empty.o"});
  };
  const auto integrate = [](const std::string& expression) {
    return seconds_of_command({DICEMILL_PROGRAM, "integrate", expression, "--dim=2", "--local",
                               fmt::format("--rel-error={}", small_rel_error)});
  };
  const std::string known = "exp(-x[0] * x[1])";
  compile();
  integrate(known);

  // The commands take turns, so that a change in the machine's speed affects all three alike.
  constexpr int turns = 11;
  std::vector<double> empty, cached, fresh;
  for (int turn = 1; turn <= turns; ++turn) {
    empty.push_back(compile());
    cached.push_back(integrate(known));
    fresh.push_back(integrate(fmt::format("exp(-1.{:02} * x[0] * x[1])", turn)));
  }
  fmt::print(
      "From the shell, medians of {} turns\n"
      "  clang -c of an empty file {:.1f} ms; a cached integral {:.1f} ms; a new one {:.1f} ms\n",
      turns, 1e3 * median_of(empty), 1e3 * median_of(cached), 1e3 * median_of(fresh));
  report.at_most("a cached integral over clang", median_of(cached) / median_of(empty), 2);
  report.at_most("a new expression over clang", median_of(fresh) / median_of(empty), 6);
}

void measure_sweep(Report& report) {
  const TemporaryDirectory folder;
  const fs::path run_file = folder.path() / "sweep.run";
  const TestBroker broker;
  const TestWorker first(broker, "first");
  const TestWorker second(broker, "second");
  Farm farm({.farm = broker.token("submit")});
  Job job = exponential_integral.job();
  farm.run(job);  // compiles the model, and loads it on the workers

  constexpr int points = 1000;
  const std::vector<double> values = parameter_values(points);
  job.sweep = {{"a", values}};
  const TimePoint start = Clock::now();
  const JobResult all = farm.run(job, {.run_file = run_file});
  const double seconds = in_seconds(Clock::now() - start);
  for (int i = 0; i < points; ++i) exponential_integral.check(all.points.at(i), values[i]);

  const auto account = nlohmann::ordered_json::parse(
      output_of_command({DICEMILL_PROGRAM, "imbalance", run_file, "--json"}));
  const double device_seconds = account.at("device_seconds");
  fmt::print("A sweep of {} points on two workers of one thread\n", points);
  fmt::print(
      "  {:.2f} ms a point. Of the workers' 2 x {:.2f} s, the ledger accounts for {:.2f} s:\n",
      1e3 * seconds / points, seconds, device_seconds);
  for (const auto& kind : account.at("ledger").items()) {
    const double percent = 100 * kind.value().get<double>() / device_seconds;
    if (percent >= 0.05) fmt::print("  {:>6.1f}% {}\n", percent, kind.key());
  }
  const double computing = account.at("ledger").at("computing");
  report.at_least("% of the workers' time spent computing", 100 * computing / device_seconds, 85);
}

bool measure_small(std::vector<std::string> wanted) {
  const std::map<std::string, void (*)(Report&)> cases = {
      {"session", measure_session}, {"shell", measure_shell}, {"sweep", measure_sweep}};
  if (wanted.empty()) wanted = {"session", "shell", "sweep"};
  for (const std::string& name : wanted) {
    if (!cases.contains(name)) throw Error("usage: bench/run small [session] [shell] [sweep]");
  }
  // A cache of its own, so that a new expression is never one that an earlier run compiled.
  const TemporaryDirectory cache;
  setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
  Report report;
  for (const std::string& name : wanted) cases.at(name)(report);
  return report.all_met();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    return dicemill::measure_small({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
