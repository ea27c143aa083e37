#pragma once

#include "broker/scheduler/job_manager.hpp"

namespace dicemill {

/// Carries out `pause`, `unpause`, `drain` or `cancel`.
wire::Steered steer(FarmState& farm, JobManager& jobs, ActionQueue& actions,
                    const wire::Steer& order);

}  // namespace dicemill
