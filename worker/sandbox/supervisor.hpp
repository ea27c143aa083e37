#pragma once

#include <functional>

#include "worker/executor/executor_settings.hpp"

namespace dicemill {

/// The descriptor of the supervisor process's socket to the worker. It ends when that closes.
inline constexpr int supervisor_socket = 4;

/// What a worker sends on that socket. The supervisor sends only why it has ended its executor.
enum class SupervisorOrder : char { stop = 's', resume = 'r', kill = 'k' };

/// Splits this process, which must have one thread, in two. The child is the executor, and calls
/// `serve`: confined as `setup` says, with a scratch folder of its own as TMPDIR.
///
/// The parent stays outside as its supervisor. It inherits every orphan, enforces the bounds, and
/// once the executor or the worker is gone, kills all that is left, removes the scratch folder, and
/// ends as the executor did. If the executor still lives, its commands first get SIGTERM and the
/// grace period. This process also runs the sandbox's SeccompSupervisor.
[[noreturn]] void run_under_supervisor(const ExecutorSetup& setup,
                                       const std::function<void()>& serve);

}  // namespace dicemill
