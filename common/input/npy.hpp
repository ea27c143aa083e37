#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"
#include "dicemill/model.hpp"

// NumPy's file format.

namespace dicemill {

/// An array of one to three axes, and at most `cells_left` numbers. The table has no name yet.
Table read_npy_file(const fs::path& path, std::size_t cells_left);

/// What comes before the doubles of an array, or before its records if their fields are named.
std::string npy_header(const std::vector<std::size_t>& shape,
                       const std::vector<std::string>& fields = {});

}  // namespace dicemill
