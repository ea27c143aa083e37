#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dicemill/model.hpp"

namespace dicemill {

struct RandomModel {
  std::string source;
  Model job;
  /// For a round. Other values may put an index out of range.
  std::vector<double> parameters;
};

/// A model of 20 to 70 lines that uses a random subset of C. It has no undefined or unspecified
/// behaviour, given that signed overflow wraps, and it never faults. A seed gives the same model
/// with every compiler and standard library.
RandomModel random_model(std::uint64_t seed);

}  // namespace dicemill
