#pragma once

#include <map>
#include <string>

#include "dicemill/job.hpp"

namespace dicemill {

/// The hashes of the files that the job's programs ship, by their names, and of a solver that its
/// command names by a full path.
std::map<std::string, std::string> hash_program_files(const Job& job);

/// Throws an InputError unless they are still those that the job has.
void check_program_files(const Job& job);

/// "program 2 (`./sim {seed}`)".
std::string name_program(const Model& model, std::size_t variant);

}  // namespace dicemill
