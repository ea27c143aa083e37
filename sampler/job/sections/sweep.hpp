#pragma once

#include "common/input/setting.hpp"
#include "dicemill/job.hpp"

namespace dicemill {

/// Reads [sweep] into a job that has its model, and adds the parameters that only it names.
void read_sweep(Job& job, const Setting& settings);

}  // namespace dicemill
