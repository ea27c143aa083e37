#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kernels/runner.hpp"
#include "worker/executor_settings.hpp"

namespace dicemill {

/// Where an executor finds its socket to the worker. What drivers print goes elsewhere.
inline constexpr int executor_socket = 3;

using RunnerLoader =
    std::function<std::unique_ptr<Runner>(const std::string& device, const VariantFiles& files)>;

/// An executor's whole life: it answers each LoadJob and each Lease once, in order, until the
/// worker hangs up. It does so in a confined child of the caller; see `run_under_keeper`. Call it
/// before any thread starts.
[[noreturn]] void run_executor(const ExecutorSetup& setup, const RunnerLoader& load);

}  // namespace dicemill
