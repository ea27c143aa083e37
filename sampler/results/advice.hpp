#pragma once

#include <string>

#include "common/base/os/files.hpp"
#include "dicemill/result.hpp"

namespace dicemill {

/// "dicemill resume FILE", ready for a shell.
std::string resume_command(const fs::path& run_file);

/// If the run was cut short, adds a warning that says how to go on. The goal has its defaults, and
/// `run_file` is empty if there is none.
void advise(Result& result, const Goal& goal, const fs::path& run_file);

}  // namespace dicemill
