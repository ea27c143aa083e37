#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/channels.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// When a run ends.
struct Goal {
  std::optional<double> rel_error;
  std::optional<double> abs_error;
  std::optional<std::uint64_t> samples;
  std::optional<double> time_limit_seconds;
  /// Whether `rel_error` and `samples` are defaults that the run filled in.
  bool has_default_target = false;
  bool has_default_budget = false;
};

/// A function of the outputs, the parameters and the derived values before it.
struct Derived {
  std::string name;
  std::string expression;
  /// Where it was written, for messages: "job.toml:12".
  std::string origin;
};

/// The values that a sweep gives to one of the model's parameters.
struct SweptParameter {
  std::string name;
  std::vector<double> values;
};

/// A checked job, with its tables read.
struct Job {
  std::string name;
  Model model;
  std::string method = "auto";
  /// A user's own sampler, in place of the method. It runs in `folder`, which is absolute.
  std::vector<std::string> command;
  std::filesystem::path folder;
  std::uint64_t seed = 1;
  Goal goal;
  /// How many uniform samples a built-in method looks at before it may stop. Unset: by their cost.
  std::optional<std::uint64_t> looks = {};
  std::vector<Derived> derived;
  /// The outputs, derived values and histograms whose errors count. Empty: all but the histograms.
  std::vector<std::string> targets;
  std::vector<SweptParameter> sweep;
  /// The job file as it was written, if there is one.
  std::string text;
  Channels channels;
  /// In a run that is kept: the hash of each file that its programs ship.
  std::map<std::string, std::string> program_files;
};

/// How many of the samples that users count make one sample of a round.
inline std::uint64_t samples_per_item(const Model& model) {
  return model.samples_per_call > 0 ? model.samples_per_call : 1;
}

}  // namespace dicemill
