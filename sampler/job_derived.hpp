#pragma once

#include "sampler/job.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// Reads [derived], and `targets` under [sampler], into a job that has its model.
void read_derived_and_targets(Job& job, const Setting& settings);

}  // namespace dicemill
