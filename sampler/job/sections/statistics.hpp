#pragma once

#include "common/input/setting.hpp"
#include "dicemill/job.hpp"

namespace dicemill {

/// Adds [statistics] to a job that has its model, programs and method, and checks that these allow
/// its statistics and log outputs.
void read_statistics(Job& job, const Setting& settings);

}  // namespace dicemill
