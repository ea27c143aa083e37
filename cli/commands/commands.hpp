#pragma once

#include <functional>

#include "cli/flags/flags.hpp"

namespace dicemill {

/// What a command does once its flags are parsed. Returns the exit status, or throws an Error.
using CommandAction = std::function<int()>;

// Each declares its flags. The action may capture by reference what `flags` returns, and no other
// local.
CommandAction declare_run(Flags& flags);
CommandAction declare_integrate(Flags& flags);
CommandAction declare_resume(Flags& flags);
CommandAction declare_samples(Flags& flags);
CommandAction declare_explain(Flags& flags);
CommandAction declare_map(Flags& flags);
CommandAction declare_submit(Flags& flags);
CommandAction declare_jobs(Flags& flags);
CommandAction declare_fetch(Flags& flags);
CommandAction declare_sampler(Flags& flags);
CommandAction declare_doctor(Flags& flags);
CommandAction declare_broker(Flags& flags);
CommandAction declare_token(Flags& flags);
CommandAction declare_worker(Flags& flags);
CommandAction declare_launch(Flags& flags);
CommandAction declare_status(Flags& flags);
CommandAction declare_watch(Flags& flags);
CommandAction declare_metrics(Flags& flags);
CommandAction declare_top(Flags& flags);
CommandAction declare_hosts(Flags& flags);
CommandAction declare_imbalance(Flags& flags);
CommandAction declare_report(Flags& flags);
CommandAction declare_pause(Flags& flags);
CommandAction declare_unpause(Flags& flags);
CommandAction declare_drain(Flags& flags);
CommandAction declare_cancel(Flags& flags);
CommandAction declare_tune(Flags& flags);

// Children that dicemill starts itself; the help does not list them.
CommandAction declare_private_broker(Flags& flags);
CommandAction declare_private_worker(Flags& flags);
CommandAction declare_executor(Flags& flags);
CommandAction declare_local_executor(Flags& flags);
CommandAction declare_submitted_job(Flags& flags);
CommandAction declare_opencl_search(Flags& flags);

}  // namespace dicemill
