#pragma once

#include "sampler/job.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// Reads [[model.program]] and the keys that go with it, into a job that has all else.
void read_programs(Job& job, const Setting& settings);

}  // namespace dicemill
