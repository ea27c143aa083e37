#include <algorithm>
#include <cstdio>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/output/telemetry_json.hpp"
#include "cli/output/text_table.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/client/machines.hpp"
#include "common/client/watcher.hpp"

namespace dicemill {
namespace {

std::string hosts_format(const std::optional<std::string>& typed, bool json) {
  std::string format = typed.value_or(json ? "json" : "table");
  if (format != "table" && format != "json" && format != "mpi") {
    throw InputError("--format takes table, json or mpi, not '{}'", format);
  }
  if (json && format != "json")
    throw InputError("--json and --format {} contradict; drop one", format);
  return format;
}

void print_machines(const std::vector<HostInfo>& machines) {
  constexpr double gibibyte = 1U << 30U;
  std::vector<TextRow> rows = {
      {"HOST", "ADDRESS", "CORES", "FARM", "FOREIGN", "FREE", "FREE MEMORY", "STATE"}};
  std::uint64_t slots = 0;
  for (const HostInfo& machine : machines) {
    const std::size_t others = machine.workers.size() - 1;
    rows.push_back(
        {machine.name + (others == 0 ? "" : fmt::format(" +{}", others)),
         machine.address.empty() ? "-" : machine.address, std::to_string(machine.cores),
         fmt::format("{:.2f}", machine.own_load), fmt::format("{:.2f}", machine.foreign_load),
         std::to_string(machine.free_slots),
         fmt::format("{:.1f}/{:.1f}G", static_cast<double>(machine.memory_available) / gibibyte,
                     static_cast<double>(machine.memory_total) / gibibyte),
         machine.state + (machine.reason.empty() ? "" : ": " + machine.reason)});
    slots += machine.free_slots;
  }
  if (!machines.empty()) print_table(std::move(rows));
  fmt::print("{} machine{} ({} idle), {} free slot{}\n", machines.size(),
             machines.size() == 1 ? "" : "s",
             std::count_if(machines.begin(), machines.end(), std::mem_fn(&HostInfo::is_idle)),
             slots, slots == 1 ? "" : "s");
}

void print_hostfile(const std::vector<HostInfo>& machines, bool only_idle) {
  const std::string text = mpi_hostfile(machines);
  const auto free = std::count_if(machines.begin(), machines.end(),
                                  [](const HostInfo& machine) { return machine.free_slots > 0; });
  if (const auto missing = free - std::count(text.begin(), text.end(), '\n'); missing > 0) {
    log_to_stderr(fmt::format(
        "left out {} of the machines, for want of an address of their own; `dicemill hosts` shows "
        "the addresses",
        missing));
  } else if (text.empty()) {
    log_to_stderr(fmt::format("no machine {} now; `dicemill hosts` shows why",
                              only_idle ? "is idle" : "has a free slot"));
  }
  fmt::print("{}", text);
}

}  // namespace

CommandAction declare_hosts(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& idle = flags.flag("--idle", "Only the machines that are free right now");
  const auto& typed =
      flags.option("--format", "FORMAT", "table (default), json, or mpi for an Open MPI hostfile");
  const auto& json = flags.flag("--json", "The same as --format json");
  return [&, farm] {
    const std::string format = hosts_format(typed, json);
    const auto machines = machines_of(query_status(farm.require(Role::watch)).workers, idle);
    if (format == "mpi") print_hostfile(machines, idle);
    if (format == "json") fmt::print("{}\n", hosts_json(machines));
    if (format == "table") print_machines(machines);
    if (std::fflush(stdout) != 0) throw_errno("write to standard output");
    return 0;
  };
}

}  // namespace dicemill
