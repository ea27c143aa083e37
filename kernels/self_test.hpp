#pragma once

#include <string>

#include "dicemill/model.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

/// A model that uses a little of everything: math, draws, inputs, bounds, a table and a histogram.
Model self_test_model();

/// Runs that model, and hashes every value and sum. All sound devices give the same.
std::string self_test_fingerprint(Runner& runner);

}  // namespace dicemill
