#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "sampler/job_file.hpp"
#include "sampler/methods/methods.hpp"
#include "sampler/run/run.hpp"
#include "tests/support/local_runner.hpp"

// Problems with known answers, and many runs of them in this process.

namespace dicemill {

struct Problem {
  std::string name;
  Job job;
  double exact = 0;
  /// A budget and a relative target that suit its cost.
  std::uint64_t budget = 0;
  double target = 0;
  bool has_infinite_variance = false;
};

inline std::vector<Problem> reference_problems() {
  std::vector<Problem> problems;
  const std::string text = read_file(DICEMILL_SOURCE_DIR "/tests/support/problems.json");
  for (const auto& entry : nlohmann::json::parse(text)) {
    std::optional<std::string> dimensions, bounds;
    if (entry.contains("dimensions")) dimensions = entry["dimensions"].dump();
    if (entry.contains("bounds")) bounds = entry["bounds"];
    const std::string expression = entry["expression"];
    problems.push_back({entry["name"], expression_job(expression, dimensions, bounds, {}),
                        entry["exact"], entry.value("budget", 1U << 20U),
                        entry.value("target", 1e-3), entry.value("infinite_variance", false)});
  }
  return problems;
}

/// What runs over several seeds came to.
struct Tally {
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
        files_(build(problem.job.model)),
        runner_(load_runner("cpu", 1, files_)) {}

  Result run(const std::string& method, const Goal& goal, std::uint64_t seed) {
    Job job = problem_.job;
    job.method = method;
    job.goal = goal;
    job.seed = seed;
    return run_job(job, *make_sampler(job), runner_);
  }

  Tally tally(const std::string& method, const Goal& goal, int seeds) {
    Tally tally;
    for (int seed = 1; seed <= seeds; ++seed) tally.add(problem_.exact, run(method, goal, seed));
    return tally;
  }

  [[nodiscard]] const VariantFiles& files() const { return files_; }

 private:
  static VariantFiles build(const Model& model) {
    const CompiledModel compiled(model);
    return compiled.build(compiled.needs_for(find_cpu().tags).value()).files;
  }

  const Problem& problem_;
  VariantFiles files_;
  LocalRunner runner_;
};

}  // namespace dicemill
