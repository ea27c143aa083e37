#pragma once

#include "common/protocol/telemetry.hpp"
#include "dicemill/hosts.hpp"

namespace dicemill {

/// The machines on which these workers run, in the order of their first workers.
std::vector<HostInfo> machines_of(const std::vector<wire::WorkerStatus>& workers, bool only_idle);

}  // namespace dicemill
