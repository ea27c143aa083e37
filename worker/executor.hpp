#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kernels/runner.hpp"

namespace dicemill {

/// Where an executor finds its socket to the worker. What drivers print goes elsewhere.
inline constexpr int executor_socket = 3;

using RunnerLoader =
    std::function<std::unique_ptr<Runner>(const std::string& device, const VariantFiles& files)>;

/// An executor's whole life: it answers each LoadJob and each Lease once, in order, until the
/// worker hangs up. `files` is the worker's cache. Call it before any thread starts.
[[noreturn]] void run_executor(const fs::path& files, bool idle_priority, const RunnerLoader& load);

}  // namespace dicemill
