#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "worker/owner/machine.hpp"

// Looking at processes, any of which may end meanwhile.

namespace dicemill {

using Processes = std::vector<pid_t>;

/// This process and its descendants, parents first. Cheap enough to ask several times a second.
Processes family_of(pid_t process);

/// The CPU time of all its threads; nothing once it is gone.
std::optional<double> cpu_seconds(pid_t process);
/// The CPU time of these processes, and of the children that they have waited for.
double total_cpu_seconds(const Processes& processes);
/// Whether a thread of theirs runs, or waits for a CPU.
bool any_runnable(const Processes& processes);
/// Moves all their threads.
void confine_to(const Processes& processes, const Cpus& cpus);

/// Tells a process from others, and reads the same inside and outside its container.
std::uint32_t process_mark(pid_t process);

struct FarmProcess {
  pid_t id = 0;
  /// If false, it is a broker or a submitter.
  bool is_worker = false;
};

/// The processes of every farm that we can see. A private farm is left out, as its user's own load.
std::vector<FarmProcess> find_farm_processes();
/// One of those with its descendants, such as a submitter's compiler, unless they are a private
/// farm.
Processes farm_family_of(pid_t process);

}  // namespace dicemill
