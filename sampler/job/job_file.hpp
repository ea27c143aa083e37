#pragma once

#include "dicemill/job.hpp"

// Reading and checking jobs, beyond what users may call.

namespace dicemill {

/// Holds a job that code has made or changed to the rules of a job file, and fills in what a job
/// file may leave out. Throws an InputError.
Job checked_job(Job job);
void check_goal(const Goal& goal);

/// The parts of `job_file_text`: the keys of a goal, and all but the name and the tables.
std::string goal_text(const Goal& goal);
std::string text_to_check(const Job& job, const std::filesystem::path& source);

}  // namespace dicemill
