#pragma once

#include <string>

#include "dicemill/model.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

/// A model that uses a little of everything: math, draws, inputs, bounds, a table and a histogram.
Model self_test_model();

/// Runs that model, and hashes every value and sum. All sound devices give the same.
std::string self_test_fingerprint(Runner& runner);

inline constexpr std::string_view right_self_test_fingerprint = "3f9353bbb9494c94";

/// In samples per second.
double self_test_speed(Runner& runner);

/// That model on a device, for a host with no compiler. An OpenCL driver gets it as source, and
/// the CPU runs a version that is built into this program, on one thread.
std::unique_ptr<Runner> load_built_in_self_test(const std::string& device_id);

}  // namespace dicemill
