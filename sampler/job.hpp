#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/model.hpp"

namespace dicemill {

/// When a run ends, just as the user gave it: defaults are applied by the run.
struct Goal {
  std::optional<double> rel_error;
  std::optional<double> abs_error;
  std::optional<std::uint64_t> samples;
  std::optional<double> time_limit_seconds;
};

/// A checked job, with its tables read.
struct Job {
  std::string name;
  Model model;
  std::string method = "auto";
  std::uint64_t seed = 1;
  Goal goal;
};

}  // namespace dicemill
