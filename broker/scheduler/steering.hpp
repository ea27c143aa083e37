#pragma once

#include "broker/scheduler/job_manager.hpp"

namespace dicemill {

/// Carries out `pause`, `unpause`, `drain` or `cancel`.
wire::Steered steer(FarmState& farm, JobManager& jobs, ActionQueue& actions,
                    const PeerState& sender, const wire::Steer& order);

/// What to tell the holder of a personal token who wants to do this: "pause workers".
std::string takes_keeper(std::string_view action);

}  // namespace dicemill
