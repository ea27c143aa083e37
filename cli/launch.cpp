#include "base/error.hpp"
#include "cli/commands.hpp"

namespace dicemill {

CommandAction declare_launch(Flags& /*flags*/) {
  return []() -> int { throw Error("`dicemill launch` is not built yet"); };
}

}  // namespace dicemill
