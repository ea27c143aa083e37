#pragma once

#include <string>
#include <string_view>

#include "dicemill/job.hpp"

// A job as the run file keeps it. Its text, its model's source and its tables lie beside this.

namespace dicemill {

std::string job_to_json(const Job& job);

/// Throws a std::exception if the text is no such job.
Job job_from_json(std::string_view text);

}  // namespace dicemill
