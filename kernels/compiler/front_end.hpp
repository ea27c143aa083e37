#pragma once

#include "dicemill/model.hpp"
#include "kernels/compiler/analysis/inspection.hpp"
#include "kernels/compiler/flat_source.hpp"
#include "kernels/compiler/source_files.hpp"

namespace dicemill {

// Both throw an InputError that names the file and line of a mistake.

/// The model's source with its includes and macros expanded, the same for every device.
/// Any `stored` files stand in for those on the disk.
FlatSource preprocess(const Model& model, const SourceFiles& stored = {});

Inspection check(const Model& model, const FlatSource& source);

}  // namespace dicemill
