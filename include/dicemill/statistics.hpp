#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dicemill/model.hpp"

// The names under which a Result lists a model's estimates.

namespace dicemill {

/// One number that a model's `statistics` ask for.
struct Statistic {
  enum class Kind : std::uint8_t { sd, quantile, shortfall, first_order, total };

  Kind kind = Kind::sd;
  std::string output;
  /// For a quantile or a shortfall.
  double p = 0;
  /// For a Sobol index: an input, an element of an array, or a coordinate such as "x[0]".
  std::string input = {};

  /// "loss.sd", "loss.quantile(0.99)", "loss.first_order(load)".
  [[nodiscard]] std::string name() const;
};

std::vector<Statistic> statistics_of(const Model& model);

/// The name of an output's estimate. For a log output that is the logarithm of the mean, and is
/// named "log_evidence".
std::string estimate_name(const Model& model, const std::string& output);

/// Those of the outputs, and then of the statistics. A Result has the derived values after them.
std::vector<std::string> estimate_names(const Model& model);

}  // namespace dicemill
