#pragma once

#include <cstdint>
#include <string>

#include "cli/imbalance/ledger.hpp"
#include "cli/imbalance/timings.hpp"

// What `dicemill imbalance` prints.

namespace dicemill {

enum class ImbalanceFormat : std::uint8_t { table, json, csv };

void print_imbalance(const Timings& timings, ImbalanceFormat format);
void print_imbalance(const Ledger& ledger, ImbalanceFormat format);

/// Four digits, or all whole seconds: "0.01235 s", "2 s", "86400 s".
std::string imbalance_seconds_text(double seconds);

/// The table's first line. `rounds` is "2 steps on 4 ranks".
std::string imbalance_headline(double lost, double busiest, const std::string& rounds);

/// "1 step", "2 steps".
std::string imbalance_count_text(std::size_t count, std::string_view noun);

}  // namespace dicemill
