#pragma once

#include "common/input/setting.hpp"
#include "dicemill/job.hpp"

namespace dicemill {

/// Reads [derived], and `targets` under [sampler], into a job that has its model.
void read_derived_and_targets(Job& job, const Setting& settings);

}  // namespace dicemill
