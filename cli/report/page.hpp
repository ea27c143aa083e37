#pragma once

#include <string>

#include "cli/imbalance/ledger.hpp"
#include "cli/report/run_data.hpp"
#include "common/base/os/files.hpp"

namespace dicemill::report {

/// One HTML page, with no script, that loads nothing.
std::string page_of(const RunData& run, const Ledger& ledger);

/// Throws an InputError if the run file cannot be read, or `out` exists and is no earlier report.
void write_report(const fs::path& run_file, const fs::path& out);

}  // namespace dicemill::report
