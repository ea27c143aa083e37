#pragma once

#include "common/base/os/descriptor.hpp"

namespace dicemill {

/// Limits the system calls of this thread, and all that it starts, to those that computing needs.
/// Calls whose harm depends on their target wait for a SeccompSupervisor, which needs the returned
/// descriptor. `for_gpu_drivers` adds the calls that GPU drivers make as they start. Throws an
/// Error if this kernel cannot do that.
Descriptor filter_system_calls(bool for_gpu_drivers = false);

}  // namespace dicemill
