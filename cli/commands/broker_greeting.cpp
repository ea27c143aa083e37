#include "cli/commands/broker_greeting.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "broker/state_folder.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/protocol/transport/interfaces.hpp"

namespace dicemill {
namespace {

bool is_every_interface(const std::string& host) {
  return host == "*" || host == "0.0.0.0" || host == "::";
}

bool is_loopback_host(const std::string& host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

// Process 1 writes to a container's terminal or the system's console, both of which are logged.
bool stderr_is_unlogged_terminal() {
  struct stat ours = {};
  struct stat first = {};
  if (isatty(STDERR_FILENO) == 0 || fstat(STDERR_FILENO, &ours) != 0) return false;
  return stat("/proc/1/fd/2", &first) != 0 || first.st_dev != ours.st_dev ||
         first.st_ino != ours.st_ino;
}

std::string next_steps(const std::optional<std::string>& state, const Token& worker) {
  const std::string where =
      state ? " --state " + printable(shell_word(fs::absolute(*state).string())) : "";
  // The token goes in a variable, since other users can read a command line.
  const std::string lend = stderr_is_unlogged_terminal()
                               ? fmt::format(
                                     "To lend a desktop, paste this there. It holds a secret.\n"
                                     "  DICEMILL_FARM={} dicemill worker\n"
                                     "Or start workers from here, over ssh:\n"
                                     "  dicemill token worker{} > worker.token\n"
                                     "  dicemill launch HOST... --farm @worker.token\n",
                                     format_token(worker), where)
                               : fmt::format(
                                     "To lend a desktop, make a token here, as the broker's user:\n"
                                     "  dicemill token worker{} > worker.token\n"
                                     "copy it there, and run:\n"
                                     "  dicemill worker --farm @worker.token\n",
                                     where);
  return fmt::format(
      "\n{}\n"
      "To run a job, make a token here, and use it on any machine:\n"
      "  dicemill token submit{} > submit.token\n"
      "  dicemill run JOB.toml --farm @submit.token\n\n"
      "To let people `dicemill submit` a job and log off, keep this running too:\n"
      "  dicemill sampler --farm @submit.token\n\n"
      "If a machine cannot join, `dicemill doctor --farm @worker.token` there says why.\n",
      lend, where);
}

}  // namespace

// This machine's name is not used, because other machines may be unable to resolve it.
Advertised choose_advertised(const Address& listen, const std::optional<std::string>& typed,
                             const std::optional<Address>& earlier) {
  if (typed) {
    const Address address = parse_address(*typed, {"*", listen.port});
    if (is_every_interface(address.host)) {
      throw InputError("--advertise needs the name or address by which others reach this machine");
    }
    return {address};
  }
  if (is_loopback_host(listen.host)) {
    return {listen, "Only this machine can join; leave out --listen to let others in."};
  }
  if (!is_every_interface(listen.host)) return {listen};

  const OutwardAddress outward = outward_address();
  // At boot the network may not be up yet.
  if (outward.kind == OutwardAddress::Kind::loopback && earlier && earlier->port == listen.port) {
    return {*earlier};
  }
  Advertised advertised{{outward.address, listen.port}};
  if (outward.kind == OutwardAddress::Kind::tunnel) {
    advertised.doubt = fmt::format(
        "That address is on {}, a container's or a VPN's link, which other machines may not "
        "reach.\n"
        "If they do not, start the broker with --advertise HOST, the address that they do reach.",
        printable(outward.interface));
  } else if (outward.kind == OutwardAddress::Kind::loopback) {
    advertised.doubt =
        "Only this machine can join: none of its IPv4 interfaces leads to a network.\n"
        "If others can reach it, start the broker with --advertise HOST, the address that they "
        "use.";
  }
  return advertised;
}

std::optional<Address> advertised_earlier(const fs::path& folder) {
  try {
    return issue_token(folder, Role::watch).address;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void print_greeting(const Address& listen, const Advertised& advertised,
                    const std::optional<Address>& earlier, const std::optional<std::string>& state,
                    const Token& worker) {
  std::string text =
      fmt::format("The broker is listening on {} and the next two ports; its tokens name {}.\n",
                  listen.text(), advertised.address.text());
  if (earlier != advertised.address) {
    if (!advertised.doubt.empty()) text += advertised.doubt + '\n';
    if (earlier) {
      text += fmt::format(
          "Earlier tokens name {0}. If that no longer leads here, make new ones;\n"
          "to keep it, start the broker with --advertise {0}\n",
          earlier->text());
    }
    text += next_steps(state, worker);
  }
  fmt::print(stderr, "{}", text);
}

}  // namespace dicemill
