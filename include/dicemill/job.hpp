#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dicemill/channels.hpp"
#include "dicemill/model.hpp"

// What a job is. docs/reference/job-file.md explains each part. The functions here throw a
// std::runtime_error that says where the mistake is, and what to do about it.

namespace dicemill {

/// When a run ends.
struct Goal {
  std::optional<double> rel_error = {};
  std::optional<double> abs_error = {};
  std::optional<std::uint64_t> samples = {};
  std::optional<double> time_limit_seconds = {};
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

  bool operator==(const Derived&) const = default;
};

/// The values that a sweep gives to one of the model's parameters.
struct SweptParameter {
  std::string name;
  std::vector<double> values;
};

/// All that decides a run's result. This is what a run file stores, and what `Farm::run` takes.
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
  /// Where a relative `model.source` starts. Empty: the current folder when the job is run.
  std::filesystem::path working_folder = {};
};

/// Changes to a job, as they are typed on the command line. These beat `set`, which beats the file.
struct JobOverrides {
  std::optional<std::string> rel_error = {};
  std::optional<std::string> abs_error = {};
  std::optional<std::string> samples = {};
  std::optional<std::string> time_limit = {};
  std::optional<std::string> seed = {};
  std::optional<std::string> method = {};
  std::optional<std::string> name = {};
  /// Each is TABLE.KEY=VALUE. Of two for one key, the later wins.
  std::vector<std::string> set = {};
};

/// Reads a job file, and the tables that it names.
Job read_job_file(const std::filesystem::path& path, const JobOverrides& overrides = {});

/// The job of integrating a C expression in x[0], x[1], ... and in these parameters.
Job integral_job(std::string expression, std::vector<Bounds> bounds,
                 std::vector<Parameter> parameters = {});

/// The same from the command line's text. `dimensions` is that of --dim, and `bounds` that of
/// --bounds, such as "0:1,-inf:inf". With --dim, a single pair of bounds serves every dimension.
Job expression_job(std::string_view expression, const std::optional<std::string>& dimensions,
                   const std::optional<std::string>& bounds, const JobOverrides& overrides);

/// The goal that the overrides' `rel_error`, `abs_error`, `samples` and `time_limit` state.
Goal goal_of(const JobOverrides& overrides);

/// Gives a new value to one of the model's parameters. That needs no new compile.
void set_parameter(Job& job, std::string_view name, double value);

/// A job file for this job, as it would be saved in the job's folder. It names each table NAME.csv,
/// or NAME.npy if it has three axes.
std::string job_file_text(const Job& job);

/// What a job's `method` may be.
std::vector<std::string> method_names();

}  // namespace dicemill
