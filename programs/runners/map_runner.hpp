#pragma once

#include "kernels/runner.hpp"
#include "programs/program_context.hpp"

namespace dicemill {

/// Runs a command for each line of `dicemill map`; programs/map_format.hpp has what goes in and
/// out. A command's failure is a result. A host on which none can start refuses the job.
std::unique_ptr<Runner> load_map_runner(const ProgramContext& place);

}  // namespace dicemill
