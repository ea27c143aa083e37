#pragma once

#include <string>
#include <string_view>

#include "dicemill/model.hpp"
#include "kernels/compiler/own_names.hpp"

namespace dicemill {

/// DIM, M_PI and their kin: all that an #if in a model may need.
std::string constants_for(const Model& model);

/// What a model is preprocessed and checked with: those, its `Sample`, and what it may call, except
/// for the names that it defines itself.
std::string prelude_for(const Model& model, const OwnNames& own);

/// The C file of a model that is an expression.
std::string source_for_expression(const Model& model);

/// A whole file for a back end, "cpu", "opencl" or "count": the portable C around the rewritten
/// model, whose lines keep their numbers in the file `model_file`.
std::string surround(const Model& model, std::string_view back_end, std::string_view rewritten);

inline constexpr std::string_view model_file = "<model>";

/// What the fail_sample with this number says, in a preprocessed model. Empty if it has none such.
std::string failure_text(std::string_view source, int number);

}  // namespace dicemill
