#include "cli/commands/commands.hpp"
#include "cli/flags/job_flags.hpp"

namespace dicemill {

CommandAction declare_run(Flags& flags) {
  const auto& file = flags.positional("JOB.toml", "The job file");
  const JobFlags job_flags(flags);
  return [&file, job_flags] {
    return job_flags.start(read_job_file(file, job_flags.overrides()), true);
  };
}

}  // namespace dicemill
