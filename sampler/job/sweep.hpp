#pragma once

#include <cstddef>
#include <vector>

#include "dicemill/job.hpp"

namespace dicemill {

/// A job with no sweep has one point.
std::size_t count_points(const std::vector<SweptParameter>& sweep);

/// The swept parameters' values at a point. The last one changes fastest.
std::vector<Parameter> values_at(const std::vector<SweptParameter>& sweep, std::size_t point);

void set_parameters(Model& model, const std::vector<Parameter>& values);

}  // namespace dicemill
