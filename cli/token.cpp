#include "base/error.hpp"
#include "broker/state_folder.hpp"
#include "cli/commands.hpp"

namespace dicemill {

CommandAction declare_token(Flags& flags) {
  const auto& name = flags.positional("ROLE", "worker, submit or watch");
  const auto& state =
      flags.option("--state", "DIR", "The broker's --state (default: the broker's default)");
  const auto& rotate = flags.flag("--rotate", "Revoke this role's tokens, and print its new one");
  return [&] {
    const auto role = find_role(name);
    if (!role) throw InputError("a token's role is worker, submit or watch, not '{}'", name);
    const fs::path folder = state ? fs::path(*state) : default_state_folder();
    Token token = issue_token(folder, *role);
    if (rotate) {
      rotate_role(folder, *role);
      token = issue_token(folder, *role);
      fmt::print(stderr, "All earlier {} tokens of this farm are revoked.\n", name);
    }
    fmt::print("{}\n", format_token(token));
    return 0;
  };
}

}  // namespace dicemill
