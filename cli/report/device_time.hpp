#pragma once

#include <string>

#include "cli/imbalance/ledger.hpp"

// The parts of the page that tell where the time went. Both are empty if the ledger is.

namespace dicemill::report {

std::string timeline(const Ledger& ledger);
std::string time_tables(const Ledger& ledger, bool is_sweep);

}  // namespace dicemill::report
