#pragma once

#include <ostream>

#include "kernels/model.hpp"
#include "sampler/result.hpp"

namespace dicemill {

/// For people. Warnings are not part of it.
void write_table(std::ostream& out, const Model& model, const Result& result);

/// For programs: one line, in which every number round-trips.
void write_json(std::ostream& out, const Model& model, const Result& result);

}  // namespace dicemill
