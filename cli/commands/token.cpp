#include <sys/stat.h>
#include <unistd.h>

#include "broker/state_folder.hpp"
#include "cli/commands/commands.hpp"
#include "common/base/error.hpp"

namespace dicemill {
namespace {

Address token_address(const std::optional<std::string>& typed, const Address& advertised) {
  if (!typed) return advertised;
  Address address = parse_address(*typed, advertised);
  if (address.host == "*" || address.host == "0.0.0.0" || address.host == "::") {
    throw InputError("--advertise needs the name or address by which others reach the broker");
  }
  return address;
}

}  // namespace

CommandAction declare_token(Flags& flags) {
  const auto& name = flags.positional("ROLE", "worker, submit or watch");
  const auto& state =
      flags.option("--state", "DIR", "The broker's --state (default: the broker's default)");
  const auto& advertise = flags.option(
      "--advertise", "HOST", "Name this address of the broker (default: the one it advertises)");
  const auto& rotate = flags.flag("--rotate", "Revoke this role's tokens, and print its new one");
  return [&] {
    const auto role = find_role(name);
    if (!role) throw InputError("a token's role is worker, submit or watch, not '{}'", name);
    const fs::path folder = state ? fs::path(*state) : default_state_folder();
    Token token = issue_token(folder, *role);
    const Address address = token_address(advertise, token.address);
    if (rotate) {
      rotate_role(folder, *role);
      token = issue_token(folder, *role);
      fmt::print(stderr, "All earlier {} tokens of this farm are revoked.\n", name);
    }
    token.address = address;
    // With `> submit.token`, the shell has created a file that all users can read.
    if (struct stat out = {};
        fstat(STDOUT_FILENO, &out) == 0 && S_ISREG(out.st_mode) && (out.st_mode & S_IROTH) != 0) {
      fchmod(STDOUT_FILENO, out.st_mode & S_IRWXU);
    }
    fmt::print("{}\n", format_token(token));
    return 0;
  };
}

}  // namespace dicemill
