#pragma once

#include "dicemill/model.hpp"
#include "kernels/compiler/analysis/inspection.hpp"
#include "kernels/compiler/flat_source.hpp"
#include "kernels/compiler/source_files.hpp"

namespace dicemill {

/// A model that has passed every check.
struct CheckedSource {
  /// With its includes and macros expanded; the same for every device.
  FlatSource source;
  /// The user's files that went into it.
  SourceFiles files;
  Inspection inspection;
};

/// Preprocesses and checks a model. Any `stored` files stand in for those on the disk. Throws an
/// InputError that names the file and line of a mistake.
CheckedSource check_model(const Model& model, const SourceFiles& stored);

}  // namespace dicemill
