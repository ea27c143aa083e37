#pragma once

#include <cstdint>
#include <string>

#include "dicemill/model.hpp"
#include "kernels/round.hpp"

namespace dicemill {

/// "the sample at x = (0.25, 0.5), load = 140 (seed 1, address 17)".
std::string describe_sample(const Model& model, const Round& round, std::uint64_t item);

/// What went wrong, in which sample, and what to do.
std::string describe_fault(const Model& model, const Round& round, const Fault& fault);

}  // namespace dicemill
