// Errors, and how well the error bars hold, over many seeds on problems with known answers.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <map>
#include <thread>

#include "bench/cuba_peer.hpp"
#include "bench/report.hpp"
#include "common/base/error.hpp"
#include "kernels/cpu/model_object.hpp"
#include "tests/support/problems.hpp"

namespace dicemill {
namespace {

/// The RMS relative errors that `auto` aims at, with 2^20 samples.
const std::map<std::string, double> error_targets = {{"genz_gaussian_8d", 1.6e-5},
                                                     {"genz_product_peak_8d", 2.6e-6},
                                                     {"lepage_narrow_gaussian_4d", 2e-5},
                                                     {"asian_geometric_call_16", 1.5e-4},
                                                     {"lepage_diagonal_peaks_8d", 2e-3}};

using Row = std::vector<Scores>;

/// Studies the problems on all cores, and prints each row as it ends.
std::vector<Row> table(const std::vector<Problem>& problems, const std::string& heading,
                       unsigned threads, const std::function<Row(const Problem&)>& study,
                       const std::function<std::string(const Scores&)>& cell) {
  fmt::print("{:<36}{}\n", "problem", heading);
  std::vector<Row> rows(problems.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = 0; (i = next++) < problems.size();) {
      rows[i] = study(problems[i]);
      std::string line = fmt::format("{:<36}", problems[i].name);
      for (const Scores& scores : rows[i]) line += cell(scores);
      fmt::print("{}\n", line);
      std::fflush(stdout);
    }
  };
  std::vector<std::jthread> others;
  for (unsigned i = 1; i < threads; ++i) others.emplace_back(work);
  work();
  others.clear();
  return rows;
}

void judge_coverage(const std::string& mode, const std::vector<Scores>& all_scores,
                    Report& report) {
  double covered = 0, runs = 0, wrong = 0, least_covered = 1, least_honesty = 1, most_honesty = 1;
  for (const Scores& scores : all_scores) {
    covered += scores.covered;
    runs += scores.runs;
    wrong += scores.confidently_wrong;
    least_covered = std::min(least_covered, 1.0 * scores.covered / scores.runs);
    // A result that is right to the last bit still states an error for its rounding.
    if (scores.relative_error() > 0) least_honesty = std::min(least_honesty, scores.honesty());
    most_honesty = std::max(most_honesty, scores.honesty());
  }
  report.at_least(mode + ": % within two errors, pooled", 100 * covered / runs, 92);
  report.at_least(mode + ": the same, on the worst problem", 100 * least_covered, 82);
  report.at_least(mode + ": true over stated error, lowest", least_honesty, 0.7);
  report.below(mode + ": true over stated error, highest", most_honesty, 1.5);
  fmt::print("{}: converged, but over five errors off: {} of {}\n", mode, wrong, runs);
}

void coverage(const std::vector<Problem>& problems, int seeds, Report& report) {
  const std::string columns = "  rms error covered true/stated  samples warned |";
  fmt::print("{:<36}{:<49}{}\n", "", "  at a fixed budget", "  stopping at a target");
  const auto rows = table(
      problems, columns + columns, available_cores(),
      [&](const Problem& problem) -> Row {
        Study study(problem);
        // The budget only keeps a problem of infinite variance from running for minutes.
        const Goal target{.rel_error = problem.target,
                          .samples = problem.has_infinite_variance
                                         ? std::optional(4 * problem.budget)
                                         : std::nullopt};
        return {study.scores("auto", {.samples = problem.budget}, seeds),
                study.scores("auto", target, seeds)};
      },
      [](const Scores& scores) {
        return fmt::format("{:>11.1e}{:>8}{:>12.2f}{:>9.1e}{:>7} |", scores.relative_error(),
                           scores.covered, scores.honesty(), scores.samples / scores.runs,
                           scores.warned);
      });
  std::vector<Scores> at_budget, at_target;
  for (std::size_t i = 0; i < problems.size(); ++i) {
    if (problems[i].has_infinite_variance) continue;
    at_budget.push_back(rows[i][0]);
    at_target.push_back(rows[i][1]);
    const auto target = error_targets.find(problems[i].name);
    if (target == error_targets.end()) continue;
    report.below(target->first + ": RMS relative error", rows[i][0].relative_error(),
                 target->second);
  }
  judge_coverage("at a budget", at_budget, report);
  judge_coverage("at a target", at_target, report);
}

std::string error_and_coverage(const Scores& scores) {
  if (scores.runs == 0) return fmt::format("{:>15}", "skipped");
  return fmt::format("{:>10.1e} {:>3}%", scores.relative_error(),
                     100 * scores.covered / scores.runs);
}

void methods(std::vector<Problem> problems, int seeds, Report& report) {
  // A model with no coordinates leaves a method nothing to choose, so all methods agree on it.
  std::erase_if(problems, [](const Problem& problem) { return problem.job.model.axes() == 0; });
  const std::vector<std::string> names = method_names();
  const auto rows = table(
      problems, fmt::format("{:>15}", fmt::join(names, "")), available_cores(),
      [&](const Problem& problem) {
        Study study(problem);
        Row row;
        for (const auto& name : names)
          row.push_back(study.scores(name, {.samples = problem.budget}, seeds));
        return row;
      },
      error_and_coverage);
  std::pair<double, std::string> worst;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t fixed = 1; fixed < names.size(); ++fixed) {
      worst = std::max(worst, {rows[i][0].relative_error() / rows[i][fixed].relative_error(),
                               fmt::format("auto over {} on {}", names[fixed], problems[i].name)});
    }
  }
  report.below(worst.second, worst.first, 2);
}

/// The median CPU time to a relative target. A run that takes over `most` counts as endless.
double seconds_to(Study& study, const std::string& method, double target, double most, int seeds) {
  std::vector<double> times;
  for (int seed = 1; seed <= seeds && std::ranges::count(times, HUGE_VAL) <= seeds / 2; ++seed) {
    const std::clock_t start = std::clock();
    const Result result =
        study.run(method, {.rel_error = target, .time_limit_seconds = most}, seed);
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    times.push_back(result.status == Status::converged ? seconds : HUGE_VAL);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// To each problem's own target, and to the error that `auto` reaches with four times its budget.
void times(std::vector<Problem> problems, int seeds, Report& report) {
  std::erase_if(problems, [](const Problem& problem) { return problem.job.model.axes() == 0; });
  fmt::print("{:<30}{:>9}{:>10}  {:<16}{:>6}\n", "problem", "target", "auto, ms", "best fixed, ms",
             "ratio");
  std::pair<double, std::string> worst;
  for (const Problem& problem : problems) {
    Study study(problem);
    const Estimate deep = study.run("auto", {.samples = 4 * problem.budget}, 0).outputs.at(0);
    for (const double target :
         {problem.target, std::max(deep.error.value_or(0) / std::fabs(deep.mean), 1e-13)}) {
      const double own = seconds_to(study, "auto", target, 60, seeds);
      std::pair<double, std::string> best{HUGE_VAL, "none"};
      for (const std::string& name : method_names()) {
        if (name != "auto")
          best = std::min(best, {seconds_to(study, name, target,
                                            1.5 * std::min({own, best.first, 60.0}), seeds),
                                 name});
      }
      fmt::print("{:<30}{:>9.1e}{:>10.0f}  {:<8}{:>8.0f}{:>6.2f}\n", problem.name, target,
                 1000 * own, best.second, 1000 * best.first, own / best.first);
      std::fflush(stdout);
      worst = std::max(worst, {own / best.first, fmt::format("auto's time over {}'s on {}",
                                                             best.second, problem.name)});
    }
  }
  report.at_most(worst.second, worst.first, 2);
}

/// Calls a compiled model one point at a time, so that peers integrate the very same function.
class Pointwise {
 public:
  Pointwise(const VariantFiles& files, std::size_t axes)
      : object_(files.at("code")),
        data_(read_file(files.at("data"))),
        axes_(axes),
        points_(axes * DM_LANES, 0.5) {}

  Integrand integrand() {
    return {axes_, [](const double* x, void* self) { return static_cast<Pointwise*>(self)->at(x); },
            this};
  }

 private:
  double at(const double* x) {
    std::array<double, DM_LANES> weights{1}, values{};
    for (std::size_t axis = 0; axis < axes_; ++axis)
      points_[axis * DM_LANES] = dm_inside_unit(x[axis]);
    const dm_block block{.data = reinterpret_cast<const double*>(data_.data()),
                         .points = points_.data(),
                         .weights = weights.data(),
                         .values = values.data()};
    object_.place_points(&block);
    object_.evaluate(&block, 0, 1);
    return values[0] == 0 ? 0 : values[0] * weights[0];
  }

  ModelObject object_;
  std::string data_;
  std::size_t axes_;
  std::vector<double> points_;
};

void peers(std::vector<Problem> problems, int seeds) {
  std::erase_if(problems,
                [](const Problem& problem) { return !error_targets.contains(problem.name); });
  // One thread only, since Cuba has global state.
  table(
      problems, "           auto      GSL VEGAS     Cuba Vegas    Cuba, Sobol", 1,
      [&](const Problem& problem) {
        Study study(problem);
        Pointwise model(study.files(), problem.job.model.axes());
        Row row = {study.scores("auto", {.samples = problem.budget}, seeds), {}, {}, {}};
        const auto add = [&](Scores& scores, const std::optional<PeerRun>& run) {
          if (run) scores.add(problem.exact, Estimate{run->mean, run->error});
        };
        const auto budget = static_cast<int>(problem.budget);
        for (int seed = 1; seed <= seeds; ++seed) {
          add(row[1], gsl_vegas(model.integrand(), problem.budget, seed));
          add(row[2], cuba_vegas(model.integrand(), {.seed = seed, .samples = budget}));
        }
        // Its Sobol points have no seed, so one run is all there is.
        add(row[3], cuba_vegas(model.integrand(), {.seed = 0, .samples = budget}));
        return row;
      },
      error_and_coverage);
}

bool measure(const std::vector<std::string>& arguments) {
  const std::string kind = arguments.empty() ? "" : arguments[0];
  const int seeds = arguments.size() > 1 ? std::stoi(arguments[1]) : 100;
  std::vector<Problem> problems = reference_problems();
  if (arguments.size() > 2) keep_named(problems, {arguments.begin() + 2, arguments.end()});
  Report report;
  if (kind == "coverage") {
    coverage(problems, seeds, report);
  } else if (kind == "methods") {
    methods(problems, seeds, report);
  } else if (kind == "times") {
    times(problems, seeds, report);
  } else if (kind == "peers") {
    peers(problems, seeds);
  } else {
    throw Error("choose a table: coverage, methods, times or peers");
  }
  return report.all_met();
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
