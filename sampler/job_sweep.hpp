#pragma once

#include "sampler/job.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// Reads [sweep] into a job that has its model, and adds the parameters that only it names.
void read_sweep(Job& job, const Setting& settings);

}  // namespace dicemill
