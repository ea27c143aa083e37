#pragma once

#include <vector>

#include "cli/top/farm_status.hpp"
#include "cli/top/line.hpp"
#include "cli/top/view.hpp"

// What stands above and below the panes, and the help that takes their place.

namespace dicemill::top {

/// Two lines of totals.
std::vector<Line> summary_lines(const FarmStatus& farm_status, int columns);
/// Two lines that replace the totals, and say how long the broker has been silent and why.
std::vector<Line> silence_lines(const FarmStatus& farm_status, TimePoint now, int columns);
/// As many of the keys as fit, the most needed first.
Line key_line(const View& view, int columns);
std::vector<Line> help_lines();

}  // namespace dicemill::top
