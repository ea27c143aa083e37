#pragma once

#include <string_view>

namespace dicemill {

/// In a variant, the names of the user's own files start with this.
inline constexpr std::string_view shipped_prefix = "files/";
/// Only files travel, so one of this name stands for the empty folder that it is in.
inline constexpr std::string_view empty_folder_mark = ".dicemill-empty-folder";
/// The folder in which a Python function's interpreter and packages travel. Its files may be links
/// to anywhere, are not copied on the worker unless they are programs, and may change before a
/// resume. One whose real name is a hash is taken to have that hash.
inline constexpr std::string_view runtime_prefix = "files/.dicemill-runtime/";

}  // namespace dicemill
