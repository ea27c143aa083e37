#include "dicemill/explain.hpp"

#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "common/base/readable.hpp"
#include "common/base/text.hpp"
#include "dicemill/job.hpp"

namespace dicemill {
namespace {

std::string_view verdict_of(const Explanation& explanation) {
  using enum Explanation::Way;
  if (explanation.way == vectorised) return "is vectorised as a whole";
  if (explanation.way == one_at_a_time) return "runs one sample at a time";
  if (!explanation.rate_with_lanes) return "can run across lanes, if a sample takes under 15 ms";
  if (explanation.rate_with_lanes < explanation.rate_without_lanes) {
    return "runs one sample at a time, since lanes are slower";
  }
  return "runs across lanes";
}

void print_explanation(const Explanation& explanation) {
  fmt::print("On {}, the model {}.\n", explanation.cpu_level, verdict_of(explanation));
  for (const std::string& note : explanation.notes) fmt::print("  {}\n", printable(note));
  const auto without = explanation.rate_without_lanes, with = explanation.rate_with_lanes;
  if (!without) {
    fmt::print("It was not timed, since a sample failed or took too long; `run` will tell.\n");
  } else if (!with) {
    fmt::print("One thread computes {} samples a second.\n", readable_count(*without));
  } else {
    fmt::print("One thread computes {} samples a second across lanes, and {} one at a time.\n",
               readable_count(*with), readable_count(*without));
  }
}

}  // namespace

CommandAction declare_explain(Flags& flags) {
  const auto& file = flags.positional("JOB.toml", "The job file");
  const auto& level = flags.option("--cpu-level", "LEVEL",
                                   "Use no instructions above this level, such as x86-64-v3");
  return [&file, &level] {
    print_explanation(explain(read_job_file(file), level.value_or("")));
    return 0;
  };
}

}  // namespace dicemill
