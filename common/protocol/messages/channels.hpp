#pragma once

#include <string>
#include <vector>

#include "common/protocol/messages/basics.hpp"

// The hints of jobs' channels.

namespace dicemill::wire {

/// Such as "results", "mode", "latency".
struct Hint {
  std::string channel;
  std::string key;
  std::string value;
  bool operator==(const Hint&) const = default;
};

/// From a submitter. Replaces the job's earlier hints of the same source.
struct SetHints {
  JobId job = 0;
  /// Otherwise they are from code.
  bool from_job_file = false;
  std::vector<Hint> hints;
};

/// To a job's submitter and workers: those that are not defaults.
struct HintsInForce {
  JobId job = 0;
  std::vector<Hint> hints;
  /// Some job of the farm has a latency channel, so queues are to be kept short.
  bool gentle = false;
  /// It answers an OpenJob or a SetHints.
  bool answer = false;
};

struct TuneRule {
  /// A shell's pattern for the names of jobs.
  std::string jobs;
  /// The value "unset" removes the rule.
  Hint hint;
};

/// Adds rules, each of which beats all before it. With none it only asks, as any peer may.
struct Tune {
  std::vector<TuneRule> rules;
};

struct HintStatus {
  JobId job = 0;
  std::string name;
  Hint hint;
  /// "default", "code", "job file" or "tune".
  std::string source;
  /// The pattern of the rule, if it is from one.
  std::string rule;
};

/// The answer to a Tune.
struct Tuning {
  /// Why nothing was done; empty if it was.
  std::string error;
  std::vector<TuneRule> rules;
  std::vector<HintStatus> values;
};

}  // namespace dicemill::wire
