#include "sampler/results/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/limits.hpp"
#include "common/base/text.hpp"

namespace dicemill {

std::string resume_command(const fs::path& run_file) {
  const std::string name = (run_file.string().starts_with('-') ? "./" : "") + run_file.string();
  return "dicemill resume " + shell_word(name);
}

void advise(Result& result, const Goal& goal, const fs::path& run_file) {
  const auto add = [&](const std::string& what, const char* flag, const std::string& more) {
    result.warnings.push_back(run_file.empty() ? fmt::format("{}; to go on, raise {}", what, flag)
                                               : fmt::format("{}; to go on, run `{}{}`", what,
                                                             resume_command(run_file), more));
  };
  const bool has_target = goal.rel_error || goal.abs_error;
  const auto budget = static_cast<double>(goal.samples.value_or(0));
  if (result.status == Status::sample_limit) {
    add(fmt::format("{} within the {}budget of {:g} samples",
                    has_target ? "the target was not reached" : "there was no estimate",
                    goal.has_default_budget ? "default " : "", budget),
        "--samples",
        fmt::format(" --samples {:g}",
                    std::min(10 * budget, static_cast<double>(limits::samples))));
  } else if (result.status == Status::time_limit) {
    add(has_target ? "the target was not reached in time" : "the time was too short",
        "--time-limit", "");
  } else if (result.status == Status::interrupted && !run_file.empty()) {
    add("the run was interrupted", "", "");
  }
}

}  // namespace dicemill
