#pragma once

#include <string_view>

namespace dicemill {

/// In a variant, the names of the user's own files start with this.
inline constexpr std::string_view shipped_prefix = "files/";
/// Only files travel, so one of this name stands for the empty folder that it is in.
inline constexpr std::string_view empty_folder_mark = ".dicemill-empty-folder";

}  // namespace dicemill
