#include "cli/commands/commands.hpp"
#include "cli/flags/job_flags.hpp"

namespace dicemill {

CommandAction declare_integrate(Flags& flags) {
  const auto& expression = flags.positional("EXPRESSION", "C in x[0], x[1], ...; quote it");
  const auto& dimensions =
      flags.option("--dim", "N", "Integrate over the unit cube of N dimensions");
  const auto& bounds =
      flags.option("--bounds", "LOW:HIGH,...", "Or over these, such as 0:1,-inf:inf");
  const JobFlags job_flags(flags);
  return [&, job_flags] {
    return job_flags.start(expression_job(expression, dimensions, bounds, job_flags.overrides()),
                           false);
  };
}

}  // namespace dicemill
