#include "base/error.hpp"
#include "cli/commands.hpp"

namespace dicemill {

CommandAction declare_report(Flags& /*flags*/) {
  return []() -> int { throw Error("`dicemill report` is not built yet"); };
}

}  // namespace dicemill
