#pragma once

#include "common/base/os/descriptor.hpp"
#include "worker/executor/executor_settings.hpp"

namespace dicemill {

/// Confines this process, which must have one thread, and all that it starts. `scratch` becomes its
/// working folder and its home. Returns what `filter_system_calls` does; throws an Error.
Descriptor enter_sandbox(const ExecutorSetup& setup, const fs::path& scratch);

}  // namespace dicemill
