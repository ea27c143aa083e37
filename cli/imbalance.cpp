#include "base/error.hpp"
#include "cli/commands.hpp"

namespace dicemill {

CommandAction declare_imbalance(Flags& /*flags*/) {
  return []() -> int { throw Error("`dicemill imbalance` is not built yet"); };
}

}  // namespace dicemill
