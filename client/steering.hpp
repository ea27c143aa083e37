#pragma once

#include "protocol/messages.hpp"

namespace dicemill {

/// Has the broker pause, unpause or drain a worker, or cancel a job. Takes a submit token. Throws
/// an Error that names the cause if that was not done.
void steer(const Token& token, const wire::Steer& order);

}  // namespace dicemill
