#pragma once

#include <optional>
#include <string>

#include "common/base/os/files.hpp"

namespace dicemill {

/// Inside an executor: why its scratch folder can take nothing more, if that is so.
std::optional<std::string> scratch_is_full();

/// A reason for refusing a job, with the next step if the disk of the worker's cache is or may be
/// the cause. A driver that cannot write its own cache says only that a build failed.
std::string with_disk_advice(std::string reason);

}  // namespace dicemill
