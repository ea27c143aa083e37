#pragma once

#include "common/input/setting.hpp"
#include "dicemill/job.hpp"

namespace dicemill {

/// Reads [[model.program]] and the keys that go with it, into a job that has all else.
void read_programs(Job& job, const Setting& settings);

}  // namespace dicemill
