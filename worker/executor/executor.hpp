#pragma once

#include "worker/executor/executor_settings.hpp"
#include "worker/executor/lease_runner.hpp"

namespace dicemill {

/// Where an executor finds its socket to the worker. What drivers print goes elsewhere.
inline constexpr int executor_socket = 3;

/// An executor's whole life: it answers each LoadJob and each Lease once, until the
/// worker hangs up. It does so in a confined child of the caller; see `run_under_supervisor`. Call
/// it before any thread starts.
[[noreturn]] void run_executor(const ExecutorSetup& setup, const RunnerLoader& load);

}  // namespace dicemill
