#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

/// The known word that `word` most likely stands for: one that is a few typing slips away, or
/// that it abbreviates or extends. Case does not count, and the first wins a tie.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known);

}  // namespace dicemill
