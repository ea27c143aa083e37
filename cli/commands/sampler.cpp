#include <sys/stat.h>

#include "cli/commands/commands.hpp"
#include "cli/flags/confinement_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "common/base/os/signals.hpp"
#include "common/base/os/state_folders.hpp"
#include "common/base/units.hpp"
#include "kernels/compiler/clang.hpp"
#include "service/service.hpp"
#include "service/submitted_run.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t usual_jobs_at_once = 8;
constexpr std::uint64_t most_jobs_at_once = 256;

/// A quarter of the disk, and at most 100 GiB.
std::uint64_t default_keep(fs::path folder) {
  while (!fs::exists(folder)) folder = folder.parent_path();
  return std::min<std::uint64_t>(std::uint64_t{100} << 30U, fs::space(folder).capacity / 4);
}

}  // namespace

CommandAction declare_sampler(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& state = flags.option("--state", "DIR",
                                   "Keep the jobs here (default: ~/.local/state/dicemill/sampler)");
  const auto& jobs =
      flags.option("--jobs", "N", "Run this many of each person's jobs at once (default: 8)");
  const auto& keep = flags.option(
      "--keep", "SIZE", "The most to keep of jobs' files and results (default: up to 100G)");
  const ConfinementFlags confinement(flags, ConfinementFlags::Use::sampler);
  return [&, farm, confinement] {
    raise_descriptor_limit();
    const StopSignals signals;
    const Token token = farm.require(Role::submit);
    require_role(token, Role::submit);
    if (state == "") throw InputError("--state is empty; name a folder");
    ServiceOptions options{
        .state = fs::absolute(state ? fs::path(*state) : default_state_folder("sampler")),
        .confinement = confinement.options(),
        .jobs_at_once = jobs ? parse_count(*jobs, "--jobs") : usual_jobs_at_once,
        .log = log_to_stderr};
    if (options.jobs_at_once == 0 || options.jobs_at_once > most_jobs_at_once)
      throw InputError("--jobs must be from 1 to {}", most_jobs_at_once);
    options.confinement.secrets = farm.files();
    options.most_bytes = default_keep(options.state);
    read_bound(keep, "--keep", options.most_bytes);
    // Rather now than with every job that is submitted.
    Clang({"--version"}).finish_or_throw();
    umask(S_IRWXG | S_IRWXO);
    Service(token, options).run(signals.descriptor());
    return 0;
  };
}

CommandAction declare_submitted_job(Flags& flags) {
  const auto& run_file = flags.positional("RUN", "The hash of its run file");
  const auto& file_list = flags.positional("FILES", "The hash of the list of its files");
  const auto& entries = flags.repeatable("--with", "NAME=VALUE", "A setting from the service");
  return [&]() -> int { run_submitted_job(read_executor_setup(entries), run_file, file_list); };
}

}  // namespace dicemill
