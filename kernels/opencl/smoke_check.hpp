#pragma once

#include <string>

namespace dicemill {

/// Builds and runs a kernel of one line on this OpenCL device, which shows that its driver works
/// in this process. Throws an Error if it does not.
void run_smoke_check(const std::string& device_id);

}  // namespace dicemill
