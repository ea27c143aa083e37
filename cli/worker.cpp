#include "worker/worker.hpp"

#include "base/signals.hpp"
#include "cli/commands.hpp"
#include "cli/confinement_flags.hpp"
#include "cli/device_flags.hpp"
#include "cli/farm_flag.hpp"
#include "client/private_farm.hpp"
#include "protocol/host.hpp"

namespace dicemill {
namespace {

void check_name(const std::string& name, std::string_view flag) {
  if (name.empty() || name.size() > wire::longest_name) {
    throw InputError("{} must have from 1 to {} bytes", flag, wire::longest_name);
  }
}

}  // namespace

CommandAction declare_worker(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& name = flags.option("--name", "NAME", "What the farm calls it (default: the host's)");
  const auto& tags = flags.repeatable("--tag", "TAG", "Something that a job may need; repeatable");
  const DeviceFlags devices(flags);
  const auto& dedicated = flags.flag("--dedicated", "Compute at normal priority, not at idle");
  const ConfinementFlags confinement(flags);
  return [&, farm, devices, confinement] {
    const StopSignals signals;
    const WorkerOptions options{.name = name.value_or(host_name()),
                                .tags = tags,
                                .devices = devices.options(),
                                .dedicated = dedicated,
                                .confinement = confinement.options(),
                                .log = log_to_stderr};
    check_name(options.name, "--name");
    for (const std::string& tag : tags) check_name(tag, "--tag");
    Worker(farm.require(Role::worker), options, signals.descriptor()).run();
    return 0;
  };
}

// Reads its token from the PrivateFarm that started it, and tells it once the devices are found.
CommandAction declare_private_worker(Flags& flags) {
  const DeviceFlags devices(flags);
  return [devices] {
    const StopSignals signals;
    Worker worker(parse_token(read_to_zero(STDIN_FILENO).value_or("")),
                  {.name = host_name(),
                   .devices = devices.options(),
                   .dedicated = true,
                   .confinement = own_jobs_confinement()},
                  signals.descriptor());
    write_all(STDOUT_FILENO, std::string(1, '\0'));
    worker.run();
    return 0;
  };
}

}  // namespace dicemill
