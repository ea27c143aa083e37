#pragma once

#include <vector>

#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// The entries of [histograms].
std::vector<Histogram> read_histograms(const std::vector<Setting>& entries);

}  // namespace dicemill
