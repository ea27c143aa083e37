#pragma once

#include <memory>
#include <string>

#include "dicemill/model.hpp"
#include "kernels/runner.hpp"
#include "programs/program_context.hpp"

// A program that stays alive and is handed points. Its batches and results are those of a compiled
// model, with the probes of program_wire.hpp.

namespace dicemill {

/// For the model's program of this index. The command may hold {threads}, {platform}, {device} and
/// the parameters' names; any other placeholder is an InputError. Without {threads}, the variant
/// should be `per_core` on a CPU.
std::string points_manifest(const Model& model, std::size_t variant);

std::unique_ptr<Runner> load_points_runner(const std::string& manifest,
                                           const ProgramContext& place);

}  // namespace dicemill
