#pragma once

#include <memory>
#include <string>

#include "dicemill/model.hpp"
#include "kernels/runner.hpp"
#include "programs/program_context.hpp"

// A batch is a Round, and a result is a Reply whose values are what each call printed. A call that
// the round excuses gives NaN if it fails.

namespace dicemill {

std::string solver_manifest(const Model& model);

std::unique_ptr<Runner> load_solver_runner(const std::string& manifest,
                                           const ProgramContext& place);

}  // namespace dicemill
