#pragma once

#include <map>
#include <string>

#include "kernels/host_model.hpp"
#include "programs/call_command.hpp"

// A solver is a program that is called once for each point, and takes that on its command line.

namespace dicemill {

/// Which numbers each placeholder stands for: the first and their count, among a point's axes and
/// then the parameters. {seed} has none.
using SolverArguments = std::map<std::string, std::pair<std::size_t, std::size_t>>;

/// All that name a point: "x", "x[0]", "load", "flaw", "flaw[0]", ...
SolverArguments point_placeholders(const Model& model);

/// Those that the model's command uses, which decide what a call gives.
SolverArguments solver_arguments(const Model& model);

PlaceholderValues values_of_call(const SolverArguments& arguments, const HostModel& model,
                                 const ModelPoints& points, std::size_t sample);

/// "depth=2 load=1.5": what a call is stored under.
std::string key_of_call(const PlaceholderValues& values);

}  // namespace dicemill
