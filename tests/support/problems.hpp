#pragma once

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/run/run.hpp"
#include "tests/support/local_runner.hpp"

// Problems with known answers, and many runs of them in this process.

namespace dicemill {

struct Problem {
  std::string name;
  Job job;
  /// Infinite if there is no finite value.
  double exact = 0;
  /// How well that is known, relative to itself.
  double exact_error = 0;
  /// A budget and a relative target that suit its cost.
  std::uint64_t budget = 0;
  double target = 0;
  bool has_infinite_variance = false;

  /// The true error over the stated one.
  [[nodiscard]] double pull_of(const Estimate& estimate) const {
    if (estimate.mean == exact) return 0;
    return (estimate.mean - exact) / std::hypot(estimate.error.value_or(0), exact * exact_error);
  }
};

inline std::vector<Problem> read_problems(const fs::path& file) {
  std::vector<Problem> problems;
  for (const auto& entry : nlohmann::ordered_json::parse(read_file(file))) {
    std::optional<std::string> dimensions, bounds;
    if (entry.contains("dimensions")) dimensions = entry["dimensions"].dump();
    if (entry.contains("bounds")) bounds = entry["bounds"];
    JobOverrides overrides;
    const auto inputs = entry.value("inputs", nlohmann::ordered_json::object());
    for (const auto& [name, distribution] : inputs.items()) {
      overrides.set.push_back("inputs." + name + "=" + distribution.get<std::string>());
    }
    const std::string expression = entry["expression"];
    problems.push_back({.name = entry["name"],
                        .job = expression_job(expression, dimensions, bounds, overrides),
                        .exact = entry["exact"].is_null() ? HUGE_VAL : entry["exact"].get<double>(),
                        .exact_error = entry.value("exact_rel_error", 0.0),
                        .budget = entry.value("budget", 1U << 20U),
                        .target = entry.value("target", 1e-3),
                        .has_infinite_variance = entry.value("infinite_variance", false)});
  }
  return problems;
}

/// Standard test integrands, for errors at a budget.
inline std::vector<Problem> reference_problems() {
  return read_problems(DICEMILL_SOURCE_DIR "/tests/support/problems.json");
}

/// Problems from public suites, and everyday traps: several peaks, far scales, tails, divergences.
inline std::vector<Problem> hard_problems() {
  return read_problems(DICEMILL_SOURCE_DIR "/tests/support/suites.json");
}

/// Keeps those with one of these parts in their names, or all if there are no parts.
inline void keep_named(std::vector<Problem>& problems, const std::vector<std::string>& parts) {
  std::erase_if(problems, [&](const Problem& problem) {
    return !parts.empty() && std::none_of(parts.begin(), parts.end(), [&](const std::string& part) {
      return problem.name.find(part) != std::string::npos;
    });
  });
}

/// What runs over several seeds came to.
struct Scores {
  int runs = 0;
  /// Within two errors of the exact value.
  int covered = 0;
  int converged = 0;
  /// Said `converged`, more than five errors from the exact value.
  int confidently_wrong = 0;
  int warned = 0;
  double samples = 0;
  double relative_squares = 0;
  double score_squares = 0;

  void add(double exact, const Estimate& estimate) {
    const double score = std::fabs(estimate.mean - exact) / estimate.error.value_or(0);
    ++runs;
    covered += score <= 2 ? 1 : 0;
    relative_squares += std::pow(estimate.mean / exact - 1, 2);
    score_squares += score * score;
  }

  void add(double exact, const Result& result) {
    const Estimate& estimate = result.outputs.at(0);
    add(exact, estimate);
    const bool is_sure = result.status == Status::converged;
    converged += is_sure ? 1 : 0;
    confidently_wrong +=
        is_sure && std::fabs(estimate.mean - exact) > 5 * estimate.error.value_or(0) ? 1 : 0;
    warned += result.warnings.empty() ? 0 : 1;
    samples += static_cast<double>(result.samples);
  }

  [[nodiscard]] double relative_error() const { return std::sqrt(relative_squares / runs); }
  /// The RMS of true error over stated error.
  [[nodiscard]] double honesty() const { return std::sqrt(score_squares / runs); }
};

/// A problem, loaded on one thread of this CPU.
class Study {
 public:
  explicit Study(const Problem& problem)
      : problem_(problem),
        compiled_(problem.job.model),
        files_(compiled_.build(compiled_.needs_for(find_cpu().tags).value()).files),
        runner_(load_runner("cpu", 1, files_)) {}

  Result run(const std::string& method, const Goal& goal, std::uint64_t seed) {
    Job job = problem_.job;
    job.method = method;
    job.goal = goal;
    job.seed = seed;
    return run_job(job, *make_sampler(job), {runner_, &compiled_});
  }

  Scores scores(const std::string& method, const Goal& goal, int seeds) {
    Scores scores;
    for (int seed = 1; seed <= seeds; ++seed) scores.add(problem_.exact, run(method, goal, seed));
    return scores;
  }

  [[nodiscard]] const VariantFiles& files() const { return files_; }

 private:
  const Problem& problem_;
  CompiledModel compiled_;
  VariantFiles files_;
  LocalRunner runner_;
};

}  // namespace dicemill
