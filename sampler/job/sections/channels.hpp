#pragma once

#include "common/input/setting.hpp"
#include "dicemill/channels.hpp"

namespace dicemill {

/// The [channels.NAME] tables of a job whose layout has been checked.
Channels read_channels(const Setting& settings);

}  // namespace dicemill
