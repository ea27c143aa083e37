#pragma once

#include "kernels/round.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

std::unique_ptr<Runner> load_cpu_runner(const Shape& shape, const fs::path& code,
                                        const fs::path& data, unsigned threads);

}  // namespace dicemill
