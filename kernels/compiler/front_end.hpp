#pragma once

#include "dicemill/model.hpp"
#include "kernels/compiler/flat_source.hpp"
#include "kernels/compiler/inspection.hpp"

namespace dicemill {

// Both throw an InputError that names the file and line of a mistake.

/// The model's source with its includes and macros expanded, the same for every device.
FlatSource preprocess(const Model& model);

Inspection check(const Model& model, const FlatSource& source);

}  // namespace dicemill
