#pragma once

#include <memory>
#include <string>

#include "dicemill/model.hpp"
#include "kernels/runner.hpp"
#include "programs/workplace.hpp"

// A program that stays alive and is handed points. Its batches are Rounds and its results Replies,
// just as those of a compiled model are.

namespace dicemill {

/// The command may hold {threads}, {platform}, {device} and the parameters' names; any other
/// placeholder is an InputError. Without {threads}, the variant should be `per_core` on a CPU.
std::string points_manifest(const Model& model, const ProgramVariant& variant);

std::unique_ptr<Runner> load_points_runner(const std::string& manifest, const Workplace& place);

}  // namespace dicemill
