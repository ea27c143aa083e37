#pragma once

#include <cstddef>

#include "common/base/os/files.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// Reads a numeric CSV or .npy file of at most `cells_left` cells. The table has no name yet.
Table read_table_file(const fs::path& path, std::size_t cells_left);

}  // namespace dicemill
