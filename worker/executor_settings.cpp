#include "worker/executor_settings.hpp"

#include <fmt/format.h>

#include "worker/environment.hpp"

namespace dicemill {

Command executor_command(const fs::path& program, const ExecutorSettings& settings) {
  std::vector<std::string> environment = driver_environment();
  // Of two entries of one name the first counts.
  environment.insert(settings.threads_chosen ? environment.begin() : environment.end(),
                     fmt::format("POCL_MAX_PTHREAD_COUNT={}", settings.threads));
  Command command{.arguments = {program.string(), "executor", "--files",
                                settings.confinement.cache_folder().string(), "--threads",
                                std::to_string(settings.threads)},
                  .environment = std::move(environment)};
  if (settings.idle_priority) command.arguments.emplace_back("--idle");
  return command;
}

}  // namespace dicemill
