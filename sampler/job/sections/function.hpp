#pragma once

#include <functional>

#include "common/base/os/files.hpp"
#include "common/input/setting.hpp"
#include "dicemill/job.hpp"

// A model that is a Python function: `source = "beam.py:beam"`.

namespace dicemill {

/// The function that a job names, and what it needs to know of how the job was written.
struct JobFunction {
  /// Both are empty for a function that the caller holds.
  std::string file;
  std::string name;
  /// Where the job names it, for messages.
  std::string place;
  /// The parameters, and single discrete inputs, whose values were all written as whole numbers.
  std::vector<std::string> integers;
  /// The bounds are a single pair, and no list of pairs, so `x` is a number.
  bool has_scalar_x = false;
  /// The job lists `outputs` or `log_outputs`.
  bool names_outputs = false;
};

/// Gives the job's model a source or a program, and its outputs. It may add tables and parameters.
using ModelMaker = std::function<void(Job&, const JobFunction&)>;

/// A source of the kind `other` with this text stands for a function that the caller holds.
inline constexpr std::string_view callers_function = "a function";

bool names_function(const Setting& job);
JobFunction read_function(const Setting& job, const fs::path& folder);

/// Whether the model is the program that was made of a function that could not be compiled.
bool runs_as_python(const Model& model);

}  // namespace dicemill
