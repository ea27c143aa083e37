#pragma once

#include <optional>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/files.hpp"

// What the kernel says of the machine, or of our container. `root` holds proc/ and sys/.

namespace dicemill {

/// As the kernel numbers them; a core may have several.
using Cpus = std::vector<int>;

/// Where a process may run; 0 stands for this one.
Cpus allowed_cpus(int process = 0);
/// These CPUs, by the physical core that they share.
std::vector<Cpus> physical_cores(const Cpus& cpus, const fs::path& root);
/// The cores' worth of time that our control groups grant, if they set a limit.
std::optional<double> cpu_quota(const fs::path& root);

/// Nothing if there is no battery.
std::optional<bool> on_battery(const fs::path& root);
/// Whether less than a tenth of the memory, and less than 1 GiB, is left to the machine or to one
/// of our control groups.
std::optional<bool> short_of_memory(const fs::path& root);

/// How long the machine has been suspended since it booted.
Duration time_suspended();

}  // namespace dicemill
