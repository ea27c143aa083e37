#pragma once

#include <vector>

#include "dicemill/model.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// The entries of [histograms].
std::vector<Histogram> read_histograms(const std::vector<Setting>& entries);

}  // namespace dicemill
