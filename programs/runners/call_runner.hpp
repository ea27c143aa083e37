#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "dicemill/model.hpp"
#include "kernels/runner.hpp"
#include "programs/program_context.hpp"

// A program that is started once for each item of a round. Batches and results are those of
// program_wire.hpp, and a reply's values are each call's outputs, weighted by the volume of the
// bounds.

namespace dicemill {

/// The positive 32-bit ints. A call's address is its number in its run, and is below this.
inline constexpr std::uint64_t most_program_calls = (std::uint64_t{1} << 31U) - 1;

/// From 1 to `most_program_calls`, and different for each call of a run.
std::uint32_t seed_of_call(std::uint64_t run_seed, std::uint64_t call);

struct CallRules {
  std::size_t outputs = 0;
  double timeout = 0;
  /// Each output is multiplied by it.
  double weight = 1;
  /// An output may then be minus infinity.
  bool has_logarithms = false;
};

/// Runs a program, and reads its last line. Throws an Error that describes any failure.
std::vector<double> call_for_numbers(const ProgramContext& place,
                                     std::vector<std::string> arguments, const CallRules& rules);

/// For the model's program of this index.
std::string calls_manifest(const Model& model, std::size_t variant);

std::unique_ptr<Runner> load_call_runner(const std::string& manifest, const ProgramContext& place);

}  // namespace dicemill
