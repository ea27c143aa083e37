#pragma once

#include <cstdint>
#include <string>

#include "dicemill/model.hpp"
#include "kernels/round.hpp"

namespace dicemill {

class CompiledModel;

/// "the sample at x = (0.25, 0.5), load = 140 (seed 1, address 17)".
std::string describe_sample(const Model& model, const Round& round, std::uint64_t item);

/// What went wrong, in which sample, and what to do. A program has no `compiled`.
std::string describe_fault(const Model& model, const CompiledModel* compiled, const Round& round,
                           const Fault& fault);

}  // namespace dicemill
