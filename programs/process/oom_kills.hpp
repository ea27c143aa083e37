#pragma once

#include <cstdint>

#include "common/base/clock.hpp"

namespace dicemill {

/// How many processes the kernel has killed for lack of memory, on the machine or in any cgroup.
/// The count may be as old as `age`. An executor must ask once before it enters its sandbox.
std::uint64_t count_oom_kills(Duration age = {});

}  // namespace dicemill
