#pragma once

#include <sys/types.h>

#include <string>

#include "common/base/os/descriptor.hpp"

namespace dicemill {

/// Opens what the thread `caller` means by `path`, if that is an entry of its own process in /proc
/// that GPUs' drivers use, and `flags` (as for `open`) ask for no more access than those drivers
/// need. Otherwise the result is empty.
Descriptor open_own_proc_entry(pid_t caller, const std::string& path, int flags);

}  // namespace dicemill
