#include "base/error.hpp"
#include "cli/commands.hpp"

namespace dicemill {

CommandAction declare_top(Flags& /*flags*/) {
  return []() -> int { throw Error("`dicemill top` is not built yet"); };
}

}  // namespace dicemill
