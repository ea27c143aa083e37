#pragma once

#include "base/files.hpp"
#include "monitor/timings.hpp"

namespace dicemill {

/// Reads a CSV of `step,rank,seconds` from a file, a pipe, or `-` for standard input. Throws an
/// InputError that names the line, also if there is no row, or none in `steps`.
Timings read_timings(const fs::path& path, StepRange steps = {});

}  // namespace dicemill
