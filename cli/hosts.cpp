#include "base/error.hpp"
#include "cli/commands.hpp"

namespace dicemill {

CommandAction declare_hosts(Flags& /*flags*/) {
  return []() -> int { throw Error("`dicemill hosts` is not built yet"); };
}

}  // namespace dicemill
