#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/executor_settings.hpp"

namespace dicemill {

/// Which bound an executor's processes have passed, and how to raise it.
std::optional<std::string> passed_bound(const ExecutorSetup& setup,
                                        const std::vector<pid_t>& processes,
                                        const fs::path& scratch);

}  // namespace dicemill
