#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace dicemill {

/// The limits of one coordinate; either may be infinite.
struct Bounds {
  double low = 0;
  double high = 1;

  bool operator==(const Bounds&) const = default;
};

/// Each with the meaning of an Input's numbers, from `first` on.
enum class Distribution {
  uniform,      // low, high
  normal,       // mean, sd
  lognormal,    // mu, sigma
  exponential,  // mean
  loguniform,   // low, high
  triangular,   // low, mode, high
  pert,         // low, mode, high
  beta,         // alpha, beta, low, high
  gamma,        // shape, scale
  weibull,      // shape, scale
  gumbel,       // location, scale
  student,      // df, location, scale
  pareto,       // shape, scale
  bernoulli,    // p
  poisson,      // mean
  discrete,     // `values`, with `weights` unless all are equally likely
  empirical,    // the cells in `column` of `table`, all equally likely
  quantile,     // 1 if smooth; `table` has probabilities, or scores, and their values in `column`
  brownian,     // steps: a path of so many standard normal increments, NAME[0], NAME[1], ...
};

/// A random input, steered by the sampler like a coordinate.
struct Input {
  std::string name;
  Distribution distribution = Distribution::uniform;
  double first = 0;
  double second = 0;
  double third = 0;
  double fourth = 0;
  std::vector<double> values = {};
  std::vector<double> weights = {};
  std::string table = {};
  std::size_t column = 0;

  Bounds truncate = {-HUGE_VAL, HUGE_VAL};
  /// Not 0 for an array of so many inputs, which are named NAME[0], NAME[1], ...
  std::size_t count = 0;
  /// Added to the values before they are truncated. Only for a distribution that starts at 0, and
  /// for `pareto`.
  double shift = 0;

  [[nodiscard]] bool is_path() const { return distribution == Distribution::brownian; }
  /// How many numbers make one element.
  [[nodiscard]] std::size_t steps() const {
    return is_path() ? static_cast<std::size_t>(first) : 1;
  }
  [[nodiscard]] std::size_t axes() const { return std::max<std::size_t>(count, 1) * steps(); }

  bool operator==(const Input&) const = default;
};

/// Between two inputs, or elements of arrays.
struct Correlation {
  std::string first;
  std::string second;
  double value = 0;
  /// Spearman's, and not Pearson's.
  bool is_of_ranks = false;

  bool operator==(const Correlation&) const = default;
};

/// What is wanted of one output, besides its mean.
struct Statistics {
  std::string output;
  bool sd = false;
  /// Probabilities.
  std::vector<double> quantiles = {};
  std::vector<double> shortfall = {};
  /// First-order and total Sobol indices.
  bool sensitivity = false;

  bool operator==(const Statistics&) const = default;
};

struct Parameter {
  std::string name;
  double value = 0;

  bool operator==(const Parameter&) const = default;
};

struct Table {
  std::string name;
  std::size_t columns = 0;
  /// Row after row.
  std::vector<double> cells;
  /// Not 0 for a table of three axes: the length of the last. `columns` then counts the last two.
  std::size_t depth = 0;

  [[nodiscard]] std::size_t rows() const { return cells.size() / columns; }

  bool operator==(const Table&) const = default;
};

struct Histogram {
  std::string name;
  /// For each axis, its finite and strictly rising bin edges.
  std::vector<std::vector<double>> edges;

  [[nodiscard]] std::size_t bins() const {
    std::size_t count = 1;
    for (const auto& axis : edges) count *= axis.size() - 1;
    return count;
  }

  bool operator==(const Histogram&) const = default;
};

/// One of the user's own programs that compute a model.
struct ProgramVariant {
  /// With its {placeholders}.
  std::vector<std::string> command;
  /// Files and folders to ship, relative to the job's folder.
  std::vector<std::string> files;
  /// A device kind, or workers' tags.
  std::vector<std::string> needs;
  /// It stays alive, and is handed batches of points.
  bool serve = false;

  bool operator==(const ProgramVariant&) const = default;
};

/// A user's model and all that it may refer to. Names are valid C identifiers.
struct Model {
  /// The C file, as messages should name it. Empty if the model is an expression.
  std::filesystem::path source;
  std::string expression;
  /// Where the expression was written, for messages: "job.toml:3", or "the expression".
  std::string expression_origin;

  std::vector<Bounds> bounds;
  std::vector<Input> inputs;
  std::vector<Parameter> parameters;
  std::vector<Table> tables;
  /// An array is listed by its elements: "profile[0]", "profile[1]", ...
  std::vector<std::string> outputs = {"value"};
  std::vector<Histogram> histograms;
  /// For one sample, or one call of a program.
  double timeout_seconds = 3600;

  /// In place of the source or the expression.
  std::vector<ProgramVariant> programs;
  /// Not 0 for programs that are called with a box. A round's sample is then one such call.
  std::uint64_t samples_per_call = 0;
  /// How often a call that fails is tried again.
  std::uint64_t retries = 1;

  std::vector<Correlation> correlations = {};
  /// Those of the outputs for which the model gives a logarithm.
  std::vector<std::string> log_outputs = {};
  std::vector<Statistics> statistics = {};

  /// The coordinates that a sampler steers: x, then the inputs.
  [[nodiscard]] std::size_t axes() const {
    std::size_t count = bounds.size();
    for (const Input& input : inputs) count += input.axes();
    return count;
  }

  /// Whether it is a program that is called once for each point.
  [[nodiscard]] bool is_solver() const {
    return !programs.empty() && !programs.front().serve && samples_per_call == 0;
  }

  bool operator==(const Model&) const = default;
};

/// How many of the samples that users count make one sample of a round.
inline std::uint64_t samples_per_item(const Model& model) {
  return model.samples_per_call > 0 ? model.samples_per_call : 1;
}

/// The work in one sample of a model. It is counted, never timed, so it is the same everywhere.
struct SampleCost {
  /// The mean, in simple arithmetic operations, rounded to a power of two.
  double operations = 1;
  /// Some samples may take far more work than that, or never end.
  bool varies = false;
  /// It turns a real number into a whole one, which far out may overflow, or index past an array.
  bool truncates = false;
};

}  // namespace dicemill
