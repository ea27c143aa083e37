#pragma once

#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// One entry of [inputs].
Input read_input(const Setting& entry);

}  // namespace dicemill
