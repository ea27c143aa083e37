#pragma once

namespace dicemill {

/// What the wrong executor does to its results.
enum class Flaw { none, drift, nan, crash, garbage };

}  // namespace dicemill
