#pragma once

#include "sampler/rounds/farm_rounds.hpp"
#include "sampler/run/run.hpp"

namespace dicemill {

/// What a job's points are run with.
struct JobContext {
  Sampler& sampler;
  Backend backend;
  FarmRounds& farm;
  const DerivedValues& derived;
  /// Null if there is none.
  RunFile* run_file = nullptr;
  const RunControl& control;
  /// What the seconds and the time limit count from.
  TimePoint start;
  const Log& tell;
  /// The sampler is a method of ours, and not the user's own.
  bool is_built_in = false;
};

/// Runs the points that are not final. When a device is found wrong it is set aside, and every
/// point that it touched is run again, from the first round that it touched.
void run_open_points(JobResult& all, const JobContext& context);

}  // namespace dicemill
