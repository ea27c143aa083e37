#pragma once

#include "dicemill/channels.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// The [channels.NAME] tables of a job whose layout has been checked.
Channels read_channels(const Setting& settings);

}  // namespace dicemill
