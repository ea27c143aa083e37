#pragma once

#include "common/input/setting.hpp"
#include "dicemill/job.hpp"
#include "sampler/job/sections/function.hpp"

// Reading and checking jobs, beyond what users may call.

namespace dicemill {

/// The job that a caller in another language states with `job_keywords`, and with tables in memory.
/// If there is a job file, these change it.
Job read_keywords(const std::filesystem::path& job_file, const Setting& keywords,
                  std::vector<Table> tables, const ModelMaker& make_model);
Goal read_goal_keywords(const Setting& keywords);

/// Holds a job that code has made or changed to the rules of a job file, and fills in what a job
/// file may leave out. Throws an InputError.
Job checked_job(Job job);
void check_goal(const Goal& goal);

/// The parts of `job_file_text`: the keys of a goal, and all but the name and the tables.
std::string goal_text(const Goal& goal);
std::string text_to_check(const Job& job, const std::filesystem::path& source);

}  // namespace dicemill
