#pragma once

#include "dicemill/model.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// One entry of [inputs].
Input read_input(const Setting& entry);

}  // namespace dicemill
