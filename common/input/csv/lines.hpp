#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/os/files.hpp"

namespace dicemill {

/// Hands `take` every line of a file or pipe, as UTF-8 and without its end. `file` is for
/// messages, and the path `-` is standard input. Throws an InputError if it cannot be read, is no
/// text, or has an endless line.
void read_table_lines(const fs::path& path, const std::string& file,
                      const std::function<void(std::string_view)>& take);

}  // namespace dicemill
