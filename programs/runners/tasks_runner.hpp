#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/runner.hpp"
#include "programs/program_context.hpp"

// A program that stays alive and is handed each item's input. A range's result is its answers, as
// messages of programs/stream.hpp. If they grow too large, those of the last items are left out.

namespace dicemill {

/// Throws an InputError for a command that a server cannot have.
std::string tasks_manifest(const std::vector<std::string>& command, double timeout_seconds);

std::unique_ptr<Runner> load_tasks_runner(const std::string& manifest, const ProgramContext& place);

}  // namespace dicemill
