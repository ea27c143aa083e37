#pragma once

#include <vector>

#include "cli/top/farm_status.hpp"
#include "cli/top/line.hpp"
#include "cli/top/view.hpp"

namespace dicemill::top {

/// The whole screen: exactly that many lines of exactly that width. Brings the view's scrolling
/// within what there is to see.
std::vector<Line> lay_out(const FarmStatus& farm_status, View& view, Size size, TimePoint now);

}  // namespace dicemill::top
