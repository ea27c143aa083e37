#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "broker/people.hpp"
#include "broker/state_folder.hpp"
#include "cli/commands/broker_greeting.hpp"
#include "cli/commands/commands.hpp"
#include "common/base/clock.hpp"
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

/// In a script, this command follows `dicemill broker &` at once.
void await_first_broker(const fs::path& folder) {
  const TimePoint end = Clock::now() + std::chrono::seconds(3);
  while (!advertised_earlier(folder) && Clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace

CommandAction declare_token(Flags& flags) {
  const auto& name = flags.positional("ROLE", "worker, submit or watch");
  const auto& state =
      flags.option("--state", "DIR", "The broker's --state (default: the broker's default)");
  const auto& advertise = flags.option(
      "--advertise", "HOST", "Name this address of the broker (default: the one it advertises)");
  const auto& rotate = flags.flag("--rotate", "Revoke this role's tokens, and print its new one");
  const auto& person = flags.option(
      "--name", "PERSON", "Print this person's own submit token, which steers only their jobs");
  const auto& revoke = flags.flag("--revoke", "With --name: revoke that token alone");
  const auto& list = flags.flag("--list", "Print the names that have submit tokens");
  return [&] {
    const auto role = find_role(name);
    if (!role) throw InputError("a token's role is worker, submit or watch, not '{}'", name);
    if ((person || list) && role != Role::submit)
      throw InputError("only submit tokens are issued to names; write `dicemill token submit`");
    if (revoke && (!person || rotate))
      throw InputError(
          "--revoke takes --name PERSON; to revoke all of a role's tokens, use --rotate alone");
    if (list && (person || rotate))
      throw InputError("--list only prints names; drop --name and --rotate");
    const fs::path folder = state ? fs::path(*state) : default_state_folder("broker");
    await_first_broker(folder);
    Token token = issue_token(folder, *role);
    const Address address = token_address(advertise, token.address);
    if (list) {
      for (const auto& [known, salt] : read_people(people_file(folder))) fmt::print("{}\n", known);
      return 0;
    }
    if (person && (revoke || rotate)) {
      revoke_personal_token(folder, *person);
      fmt::print(stderr, "The token of {} is revoked.\n", *person);
      if (revoke) return 0;
    } else if (rotate) {
      rotate_role(folder, *role);
      fmt::print(stderr, "All earlier {} tokens of this farm are revoked.\n", name);
    }
    token = person ? issue_personal_token(folder, *person) : issue_token(folder, *role);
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
