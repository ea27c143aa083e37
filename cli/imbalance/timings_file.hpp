#pragma once

#include "cli/imbalance/timings.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// Reads a CSV of `step,rank,seconds` from a file, a pipe, or `-` for standard input. Throws an
/// InputError that names the line, also if there is no row, or none in `steps`.
Timings read_timings(const fs::path& path, StepRange steps = {});

}  // namespace dicemill
