#pragma once

#include <set>
#include <string>
#include <string_view>

namespace dicemill {

/// What a model defines at file scope, and so may take over from our library.
struct OwnNames {
  std::set<std::string, std::less<>> functions;
  /// Variables and types, among other words.
  std::set<std::string, std::less<>> others;
};

/// Reads preprocessed C by its brackets alone, since it cannot be parsed until these are known.
OwnNames find_own_names(std::string_view text);

}  // namespace dicemill
