#include "cli/commands/commands.hpp"
#include "cli/flags/job_flags.hpp"

namespace dicemill {

CommandAction declare_resume(Flags& flags) {
  const auto& file = flags.positional("RUNFILE", "The file that `run` wrote");
  const JobFlags job_flags(flags, JobFlags::Use::resume);
  return [&file, job_flags] { return job_flags.resume(file); };
}

}  // namespace dicemill
