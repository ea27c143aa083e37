#pragma once

#include "kernels/round.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

std::unique_ptr<Runner> load_opencl_runner(const Shape& shape, const fs::path& code,
                                           const fs::path& data, const std::string& device_id);

}  // namespace dicemill
