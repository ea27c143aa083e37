// Samples per second beside other programs, and what a farm, a second thread and a cold start cost.
// The arguments are the cases to run (default: all), and maybe one CPU level to keep to.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <set>

#include "bench/cuba_peer.hpp"
#include "bench/peers/lepage.hpp"
#include "bench/report.hpp"
#include "bench/timed_run.hpp"
#include "common/base/clock.hpp"
#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "kernels/round.hpp"
#include "sampler/job/job_file.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

constexpr std::size_t usual_repeats = 3;
/// For a ratio that must be known to a few per cent.
constexpr std::size_t many_repeats = 9;

/// An example, and the true mean of its first output.
struct Problem {
  std::string name;
  double exact = 0;

  [[nodiscard]] std::string file() const {
    return DICEMILL_SOURCE_DIR "/examples/" + name + ".toml";
  }
};

const Problem gaussian{"gaussian", 0.0012852906501197281};
const Problem asian{"asian", 5.841672354667324};

/// One program's way to solve a problem. Gives nothing if it is not installed.
struct Entrant {
  std::string name;
  std::function<std::optional<PeerRun>()> run;
  /// For a peer: the target for our rate divided by its rate.
  double target = 0;
};

/// Runs each in turn, several times over, and returns the median of each one's samples per second;
/// 0 if it is not installed. They take turns so that changes in the machine's speed cancel out.
std::vector<double> median_rates(const Problem& problem, const std::vector<Entrant>& entrants,
                                 std::size_t repeats = usual_repeats) {
  std::vector rates(entrants.size(), std::vector<double>(repeats));
  for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      const auto run = entrants[i].run();
      if (!run) continue;
      if (!(std::fabs(run->mean / problem.exact - 1) < 0.01))
        throw Error("{} takes {} for {}", entrants[i].name, problem.name, run->mean);
      rates[i][repeat] = run->samples / run->seconds;
    }
  }
  std::vector<double> medians;
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    std::ranges::sort(rates[i]);
    medians.push_back(rates[i][repeats / 2]);
    const std::string who = problem.name + ", " + entrants[i].name;
    if (medians.back() == 0) {
      fmt::print("  {:<46} skipped: not installed\n", who);
    } else {
      fmt::print("  {:<46}{:>8.2f} M samples/s ({:.2f} to {:.2f})\n", who, medians.back() / 1e6,
                 rates[i].front() / 1e6, rates[i].back() / 1e6);
    }
  }
  return medians;
}

std::optional<PeerRun> lepage_vegas() {
  const auto result = run_lepage("lepage.py");
  if (!result) return std::nullopt;
  return PeerRun{.mean = result->at("mean"),
                 .samples = result->at("samples"),
                 .seconds = result->at("seconds")};
}

/// What executors would do if no one had to hand them their work: each takes an equal share of
/// plain samples, as one range, on one thread.
PeerRun executors_alone(const Problem& problem, unsigned executors, std::uint64_t samples) {
  const Job job = read_job_file(problem.file(), {});
  const CompiledModel compiled(job.model);
  const VariantFiles files = compiled.build(compiled.needs_for(find_cpu().tags).value()).files;
  const std::uint64_t share = samples / executors;
  const std::string round = encode(Round{.seed = 1, .strands = {{0, samples}}});
  std::vector<std::unique_ptr<Runner>> runners;
  for (unsigned i = 0; i < executors; ++i) {
    Runner& runner = *runners.emplace_back(load_runner("cpu", 1, files));
    runner.set_batch(round);
    for (const std::uint64_t warm_up : {64, 1 << 16, 1 << 20}) runner.run({0, warm_up});
  }
  const auto start = Clock::now();
  std::vector<std::future<PeerRun>> parts;
  for (unsigned i = 0; i < executors; ++i) {
    parts.push_back(std::async(std::launch::async, [&, i] {
      const Reply reply = decode_reply(runners[i]->run({i * share, (i + 1) * share}).result);
      return PeerRun{.mean = static_cast<double>(reply.sums.at(0).sum.value() / share),
                     .seconds = in_seconds(Clock::now() - start)};
    }));
  }
  // Add their rates, since an executor that ends early would get more work on a farm.
  PeerRun all{.seconds = 1};
  for (auto& future : parts) {
    const PeerRun part = future.get();
    all.mean += part.mean / executors;
    all.samples += static_cast<double>(share) / part.seconds;
  }
  return all;
}

/// Whether a mean is within four times the relative error that was asked for.
bool is_right(double mean, double rel_error) {
  return std::fabs(mean / gaussian.exact - 1) <= 4 * rel_error;
}

/// Runs Cuba on the gaussian, and prints a row. Returns its seconds, if it reached the target with
/// the right answer.
std::optional<double> cuba_seconds(const CubaSettings& settings) {
  const auto run = cuba_vegas(gaussian_example(), settings);
  if (!run) return std::nullopt;
  const bool counts =
      run->error <= settings.rel_error * run->mean && is_right(run->mean, settings.rel_error);
  fmt::print(
      "  Cuba to {:.0e}, {:<9} nstart {:>7}, nincrease {:>6}: {:>5.2f} s, true error {:.1e}{}\n",
      settings.rel_error, settings.seed == 0 ? "Sobol," : "Mersenne,", settings.nstart,
      settings.nincrease, run->seconds, std::fabs(run->mean / gaussian.exact - 1),
      counts ? "" : "; not counted");
  std::fflush(stdout);
  return counts ? std::optional(run->seconds) : std::nullopt;
}

/// Cuba's time to the right answer on the gaussian, with the best settings of a grid. A full run
/// takes long, so the settings are ranked at a looser target, which needs a 16th of the samples.
double tuned_cuba_seconds(double rel_error) {
  constexpr std::array<std::array<int, 2>, 4> sizes = {
      {{1000, 500}, {10'000, 10'000}, {100'000, 100'000}, {1'000'000, 0}}};
  std::multimap<double, CubaSettings> by_seconds;
  for (const int seed : {0, 1}) {
    for (const auto& [nstart, nincrease] : sizes) {
      const CubaSettings trial{
          .seed = seed, .rel_error = 4 * rel_error, .nstart = nstart, .nincrease = nincrease};
      if (const auto seconds = cuba_seconds(trial)) by_seconds.emplace(*seconds, trial);
    }
  }
  for (auto& [trial_seconds, settings] : by_seconds) {
    settings.rel_error = rel_error;
    if (const auto seconds = cuba_seconds(settings)) return *seconds;
  }
  throw Error("no run of Cuba reached {} with the right answer", rel_error);
}

class Bench {
 public:
  /// Peers are compared with each of these CPU levels. The other cases use the first.
  explicit Bench(Words levels) : levels_(std::move(levels)) { use_cache(cache_); }

  void compare_gaussian() {
    const Integrand integrand = gaussian_example();
    compare(gaussian, "vegas", 4e8,
            {{"GSL VEGAS", [&] { return gsl_vegas(integrand, 5'000'000); }, 10},
             {"Cuba Vegas", [&] { return cuba_vegas(integrand, {.samples = 10'000'000}); }, 3},
             {"Lepage's vegas", lepage_vegas, 10}});
  }

  void compare_asian() {
    compare(asian, "vegas", 8e7,
            {{"GSL plain", [] { return gsl_plain(asian_example(), 2'000'000); }, 7}});
  }

  /// With two workers on two cores, any CPU time of the broker or the submitter slows the job.
  void compare_farm() {
    const TestBroker broker;
    const TestWorker first(broker, "first");
    const TestWorker second(broker, "second");
    const Words farm = {"--farm", broker.token("submit")};
    const Entrant short_job = ours("", gaussian, "plain", 2e8, farm);
    const Entrant long_job = ours("", gaussian, "plain", 2.4e9, farm);
    PeerRun whole;
    const auto without_start_up = [&] {
      const PeerRun start = short_job.run().value();
      whole = long_job.run().value();
      return PeerRun{.mean = whole.mean,
                     .samples = whole.samples - start.samples,
                     .seconds = whole.seconds - start.seconds};
    };
    const auto rates = median_rates(
        gaussian,
        {{"plain, two executors alone", [] { return executors_alone(gaussian, 2, 1'200'000'000); }},
         {"plain, a farm, less a short job", without_start_up},
         {"plain, a farm, start-up included", [&] { return whole; }}},
        many_repeats);
    report_.at_least("a TCP farm over its executors alone, after start-up", rates[1] / rates[0],
                     0.97);
    Report::aside("the same with start-up", rates[2] / rates[0],
                  fmt::format("a job of {:.0f} s", whole.seconds));
  }

  void compare_threads() {
    const auto rates = median_rates(
        gaussian,
        {ours("vegas, one thread", gaussian, "vegas", 1e9, local(levels_.front(), 1)),
         ours("vegas, two threads", gaussian, "vegas", 1e9, local(levels_.front(), 2))},
        many_repeats);
    report_.at_least("gaussian: two threads over one", rates[1] / rates[0], 1.9);
  }

  void compare_time_to_target() {
    constexpr double rel_error = 1e-5;
    if (!cuba_vegas(gaussian_example(), {.samples = 1000})) {
      return fmt::print("  gaussian to 1e-5, Cuba Vegas: skipped: not installed\n");
    }
    const TimedRun run = cold_run(joined(
        {"run", gaussian.file(), fmt::format("--rel-error={}", rel_error)}, local(levels_[0], 1)));
    if (!run.has_converged || !is_right(run.mean, rel_error))
      throw Error("auto did not converge to the right answer: it gives {}", run.mean);
    const double cuba = tuned_cuba_seconds(rel_error);
    fmt::print("  gaussian to 1e-5: Cuba at its best {:.2f} s; auto {:.2f} s, nothing cached\n",
               cuba, run.seconds);
    report_.at_least("gaussian to 1e-5: Cuba's time over ours", cuba / run.seconds, 2);
  }

  void time_cold_start() {
    report_.below(
        "seconds for integrate 'x[0]' --dim 1, nothing cached",
        cold_run({"integrate", "x[0]", "--dim", "1", "--local", "--device", "cpu"}).seconds, 1);
  }

  /// Whether every target was met.
  bool finish() {
    if (peak_megabytes_ > 0)
      report_.below("megabytes in the largest process", peak_megabytes_, 100);
    return report_.all_met();
  }

 private:
  static Words joined(Words first, const Words& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
  }

  static Words local(const std::string& level, int threads) {
    return {"--local", "--device=cpu", "--cpu-level=" + level,
            fmt::format("--threads={}", threads)};
  }

  static void use_cache(const TemporaryDirectory& folder) {
    setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
  }

  /// Compiles the model now, so that the timed runs find it in the cache.
  Entrant ours(const std::string& name, const Problem& problem, const std::string& method,
               double samples, const Words& pool) {
    const Words job =
        joined({"run", problem.file(), "--method", method, "--rel-error=1e-30"}, pool);
    timed_run(joined(job, {"--samples=1e5"}));
    return {name, [this, job, samples] {
              const TimedRun run = timed_run(joined(job, {fmt::format("--samples={}", samples)}));
              peak_megabytes_ = std::max(peak_megabytes_, run.peak_megabytes);
              return PeerRun{.mean = run.mean, .samples = run.samples, .seconds = run.seconds};
            }};
  }

  void compare(const Problem& problem, const std::string& method, double samples,
               const std::vector<Entrant>& peers) {
    std::vector<Entrant> all = peers;
    for (const std::string& level : levels_) {
      all.push_back(
          ours(fmt::format("{}, {}", method, level), problem, method, samples, local(level, 1)));
    }
    const std::vector<double> rates = median_rates(problem, all);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      for (std::size_t peer = 0; peer < peers.size(); ++peer) {
        if (rates[peer] == 0) continue;
        const double ratio = rates[peers.size() + level] / rates[peer];
        const std::string what =
            fmt::format("{}, {}: over {}", problem.name, levels_[level], peers[peer].name);
        if (levels_[level] == "x86-64-v4") {
          report_.at_least(what, ratio, peers[peer].target);
        } else {
          Report::aside(what, ratio,
                        fmt::format("{:g} is the target for AVX-512", peers[peer].target));
        }
      }
    }
  }

  /// The median of a few runs, each with an empty cache.
  TimedRun cold_run(const Words& arguments) {
    std::array<TimedRun, usual_repeats> runs{};
    for (TimedRun& run : runs) {
      const TemporaryDirectory empty;
      use_cache(empty);
      run = timed_run(arguments);
    }
    use_cache(cache_);
    std::ranges::sort(runs, {}, &TimedRun::seconds);
    return runs[usual_repeats / 2];
  }

  Words levels_;
  TemporaryDirectory cache_;
  Report report_;
  double peak_megabytes_ = 0;
};

const std::vector<std::pair<std::string, void (Bench::*)()>> cases = {
    {"gaussian", &Bench::compare_gaussian},
    {"asian", &Bench::compare_asian},
    {"farm", &Bench::compare_farm},
    {"threads", &Bench::compare_threads},
    {"target", &Bench::compare_time_to_target},
    {"start", &Bench::time_cold_start}};

bool measure(std::set<std::string> wanted) {
  const Device cpu = find_cpu();
  Words levels = {cpu.tags.back()};
  if (levels.front() == "x86-64-v4") levels.emplace_back("x86-64-v3");
  for (const std::string& level : cpu.tags) {
    if (level != "cpu" && wanted.erase(level) > 0) levels = {level};
  }
  Words names;
  names.reserve(cases.size());
  for (const auto& [name, run] : cases) names.push_back(name);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Error("'{}' is neither a level of this CPU nor a case: {}", name, fmt::join(names, ", "));
  }
  fmt::print(
      "{}, {} cores; medians of {} turns, and {} for threads and farms.\n"
      "x86-64-v4 is AVX-512, and x86-64-v3 AVX2.\n"
      "Our rates are of the whole command, start-up and training included, with the model\n"
      "compiled before; the peers' are of their integration alone. Their integrands are built\n"
      "with -O3 -march=native for every level, and their libraries are as packaged.\n\n",
      cpu.name, available_cores(), usual_repeats, many_repeats);
  Bench bench(levels);
  for (const auto& [name, run] : cases) {
    if (wanted.empty() || wanted.contains(name)) (bench.*run)();
  }
  return bench.finish();
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    return dicemill::measure({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
