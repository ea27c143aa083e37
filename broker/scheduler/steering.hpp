#pragma once

#include "broker/scheduler/dispatcher.hpp"

namespace dicemill {

/// Carries out `pause`, `unpause`, `drain` or `cancel`.
wire::Steered steer(FarmState& farm, Dispatcher& dispatcher, action::List& actions,
                    const wire::Steer& order);

}  // namespace dicemill
