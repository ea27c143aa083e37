#pragma once

#include "sampler/job/sections/function.hpp"

// A program that is not Python leaves a job's function to a Python process: to
// `$DICEMILL_PYTHON`, or else python3, which runs api/python/dicemill/for_command.py.

namespace dicemill {

/// A ModelMaker.
void make_model_in_python(Job& job, const JobFunction& function);

/// That process's side. It reads the job from a descriptor that it has inherited.
void answer_with_model(const ModelMaker& make_model);

/// For FarmOptions::ready_python. The process lasts as long as what is returned.
std::shared_ptr<void> ready_in_python(const fs::path& folder, bool is_remote);

}  // namespace dicemill
