#pragma once

#include "kernels/runner.hpp"
#include "programs/program_context.hpp"

namespace dicemill {

/// A variant runs a user's program if it has a file of this name: a JSON object whose "kind" says
/// how the program is run, and whose other members are that kind's own.
inline constexpr const char* manifest_name = "program.json";

/// Throws an Error if the manifest is not one that this version knows.
std::unique_ptr<Runner> load_program(const std::string& manifest, const ProgramContext& place);

}  // namespace dicemill
