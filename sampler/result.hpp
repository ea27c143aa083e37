#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sampler/estimate.hpp"

namespace dicemill {

enum class Status {
  converged,
  completed,
  sample_limit,
  time_limit,
  inconclusive,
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
  /// In the model's order. Both are empty if the run ended before its first round did.
  std::vector<OutputEstimate> outputs;
  std::vector<Estimate> bins;
  SamplesByDevice workers;
  std::vector<std::string> warnings;
};

}  // namespace dicemill
