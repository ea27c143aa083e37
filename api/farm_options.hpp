#pragma once

#include "common/client/farm_access.hpp"
#include "dicemill/farm.hpp"

namespace dicemill {

/// Throws an InputError if the options contradict each other, or the token is unusable.
std::shared_ptr<FarmAccess> access_for(const FarmOptions& options);

/// Where notes go by default.
void say_on_stderr(const std::string& text);

}  // namespace dicemill
