#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"

// Reading /proc and /sys, where any file may be missing, forbidden or gone a moment later. None of
// that is an error: it reads as empty.

namespace dicemill {

std::string peek(const fs::path& file);
std::string peek_line(const fs::path& file);
std::optional<double> peek_number(const fs::path& file);
std::vector<fs::path> peek_folder(const fs::path& folder);

/// The number that follows `key` at the start of a line.
std::optional<double> number_after(const std::string& text, std::string_view key);

}  // namespace dicemill
