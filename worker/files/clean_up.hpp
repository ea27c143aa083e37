#pragma once

#include "worker/confinement.hpp"

namespace dicemill {

/// Removes what killed workers, their executors and their drivers left on this machine.
void clean_up_after_workers(const Confinement& confinement);

}  // namespace dicemill
