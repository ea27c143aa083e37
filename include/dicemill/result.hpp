#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dicemill/job.hpp"
#include "dicemill/sampler.hpp"

namespace dicemill {

/// From the best to the worst.
enum class Status {
  converged,
  completed,
  inconclusive,
  divergent,
  sample_limit,
  time_limit,
  interrupted,
};

std::string_view name_of(Status status);
int exit_status_of(Status status);

/// The samples that counted, by worker and device.
using SamplesByDevice = std::map<std::pair<std::string, std::string>, std::uint64_t>;

/// How a run ended.
struct Result {
  Status status = Status::completed;
  std::string method;
  /// Why the method was chosen, if there was a choice.
  std::string reason;
  std::uint64_t seed = 0;
  std::uint64_t samples = 0;
  double seconds = 0;
  /// The outputs and their statistics as the sampler calls them, then the derived values.
  std::vector<std::string> names;
  /// One for each name; a mean that is not known is NaN. Both lists are empty if the run ended
  /// before it had an estimate.
  std::vector<OutputEstimate> outputs;
  std::vector<Estimate> bins;
  /// As Findings has it.
  double blind_spot = 0;
  SamplesByDevice workers;
  std::vector<std::string> warnings;
  /// The values that a sweep gave to this point.
  std::vector<Parameter> parameters;
  /// False if the clock or an interruption ended it, so that it can go on under the same goal.
  bool is_final = false;
  /// In a sweep, each estimate's paired deviations, if it has any. differences.hpp uses them.
  std::vector<std::vector<double>> deviations = {};
  /// Where its last measuring round put its samples, if it was run in this process.
  std::shared_ptr<const Round> proposal = {};
};

/// How a whole job ended.
struct JobResult {
  Job job;
  /// One for each point of the sweep, or just one.
  std::vector<Result> points;
  /// Empty if there is none.
  std::filesystem::path run_file;
  /// Of a run with no run file: the text of the model's files, by their absolute paths.
  std::map<std::string, std::string> sources = {};

  /// The worst of the points'.
  [[nodiscard]] Status status() const;
};

/// For people. Warnings are not part of it.
void write_table(std::ostream& out, const JobResult& all);

/// For programs: one line, in which every number round-trips.
void write_json(std::ostream& out, const JobResult& all);

/// For spreadsheets: a header, and a row for each point. Histograms are left out.
void write_csv(std::ostream& out, const JobResult& all);

/// Each warning once. In a sweep, it starts with the points that it is about.
std::vector<std::string> warnings_of(const JobResult& all);

}  // namespace dicemill
