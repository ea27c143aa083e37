#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"
#include "dicemill/job.hpp"

// Every mistake is one InputError that reads "where: cause; next step".

namespace dicemill {

/// The command line's changes to a job, just as typed. Flags beat `set`, which beats the file.
struct JobOverrides {
  std::optional<std::string> rel_error;
  std::optional<std::string> abs_error;
  std::optional<std::string> samples;
  std::optional<std::string> time_limit;
  std::optional<std::string> seed;
  std::optional<std::string> method;
  std::optional<std::string> name;
  /// Each is TABLE.KEY=VALUE. Of two for one key, the later wins.
  std::vector<std::string> set;
};

/// What `method` and --method may be.
std::vector<std::string> method_names();

/// Reads and checks a job file and the tables that it names.
Job read_job_file(const fs::path& path, const JobOverrides& overrides);

/// The job of `dicemill integrate`. `dimensions` is the text of --dim, and `bounds` that of
/// --bounds, such as "0:1,-inf:inf". With --dim, a single pair of bounds serves every dimension.
Job expression_job(std::string_view expression, const std::optional<std::string>& dimensions,
                   const std::optional<std::string>& bounds, const JobOverrides& overrides);

/// Applies --rel-error, --abs-error, --samples and --time-limit, and nothing else.
void override_goal(Goal& goal, const JobOverrides& overrides);

}  // namespace dicemill
