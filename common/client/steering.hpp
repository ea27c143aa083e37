#pragma once

#include "common/protocol/messages.hpp"

namespace dicemill {

/// Has the broker pause, unpause or drain a worker, or cancel a job. Takes a submit token. Throws
/// an Error that names the cause if that was not done.
void steer(const Token& token, const wire::Steer& order);

/// Changes the broker's rules for hints, which takes a submit token, or with none only asks.
/// Returns what is in force afterwards. Throws an Error that names the cause if that was not done.
wire::Tuning tune(const Token& token, const wire::Tune& order);

}  // namespace dicemill
