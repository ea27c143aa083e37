#include "sampler/rounds/local_executor.hpp"

#include <sys/resource.h>

#include "cli/commands/commands.hpp"
#include "kernels/device.hpp"

namespace dicemill {
namespace {

std::string next_from_submitter() {
  auto said = receive_string(STDIN_FILENO);
  if (!said) _exit(0);  // no destructor runs: a model may have damaged this process
  return std::move(*said);
}

}  // namespace

// The child of an LocalExecutor.
CommandAction declare_local_executor(Flags& /*flags*/) {
  return []() -> int {
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    VariantFiles files;
    for (const char* name : {"shape", "code", "data"}) files[name] = next_from_submitter();
    const auto runner = load_runner("cpu", available_cores(), files);
    send_string(STDIN_FILENO, "");
    while (true) {
      if (const std::string round = next_from_submitter(); !round.empty()) runner->set_batch(round);
      const Range range{std::stoull(next_from_submitter()), std::stoull(next_from_submitter())};
      send_string(STDIN_FILENO, runner->run(range).result);
    }
  };
}

}  // namespace dicemill
