#include "broker/broker.hpp"

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>

#include "base/signals.hpp"
#include "base/text.hpp"
#include "broker/state_folder.hpp"
#include "cli/commands.hpp"
#include "protocol/host.hpp"

namespace dicemill {
namespace {

bool is_every_interface(const std::string& host) {
  return host == "*" || host == "0.0.0.0" || host == "::";
}

Address advertised_address(const Address& listen, const std::optional<std::string>& advertise) {
  if (!advertise)
    return is_every_interface(listen.host) ? Address{reachable_host(), listen.port} : listen;
  Address address = parse_address(*advertise, {"*", listen.port});
  if (is_every_interface(address.host)) {
    throw InputError("--advertise needs the name or address by which others reach this machine");
  }
  return address;
}

void print_next_steps(const Address& listen, const Address& advertised,
                      const std::optional<std::string>& state) {
  fmt::print(stderr,
             "The broker is listening on {0} and the next two ports; its tokens name {1}.\n"
             "Make tokens on this machine:\n"
             "  dicemill token worker{2} > worker.token\n"
             "  dicemill token submit{2} > submit.token\n"
             "and use them on any:\n"
             "  dicemill worker --farm @worker.token\n"
             "  dicemill run JOB.toml --farm @submit.token\n",
             listen.text(), advertised.text(),
             state ? " --state " + printable(shell_word(*state)) : "");
}

// Readable while either is.
Descriptor either_of(int first, int second) {
  Descriptor both(epoll_create1(EPOLL_CLOEXEC));
  for (const int source : {first, second}) {
    epoll_event readable{.events = EPOLLIN};
    if (epoll_ctl(both.get(), EPOLL_CTL_ADD, source, &readable) != 0) throw_errno("use epoll");
  }
  return both;
}

}  // namespace

CommandAction declare_broker(Flags& flags) {
  const auto& listen =
      flags.option("--listen", "HOST:PORT",
                   "Listen here and on the next two ports (default: *:7440, everywhere)");
  const auto& state = flags.option(
      "--state", "DIR", "Keep the farm's secret here (default: ~/.local/state/dicemill/broker)");
  const auto& advertise =
      flags.option("--advertise", "HOST", "The name by which other machines reach this one");
  return [&] {
    const StopSignals signals;
    const Address address = parse_address(listen.value_or(""), {"*", default_port});
    const Address advertised = advertised_address(address, advertise);
    umask(S_IRWXG | S_IRWXO);
    StateFolder folder(state ? fs::path(*state) : default_state_folder());
    const Descriptor interruption = either_of(signals.descriptor(), folder.rotations());
    // A connection is checked only when it is made, so a rotation ends them all, as a restart does.
    for (bool first = true; !is_readable(signals.descriptor()); first = false) {
      Broker broker(
          {address, folder.master(), folder.files(), {}, log_to_stderr, folder.tune_rules()});
      if (first) {
        folder.advertise(advertised);
        print_next_steps(address, advertised, state);
      } else {
        log_to_stderr("tokens were rotated; those who hold valid ones will rejoin");
      }
      broker.run(interruption.get());
    }
    return 0;
  };
}

// Prints a submit and a worker token for the PrivateFarm that started it.
CommandAction declare_private_broker(Flags& /*flags*/) {
  return [] {
    const StopSignals signals;
    // The folder is ours, so that it goes even if our parent is killed.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    const TemporaryDirectory folder;
    const Address address{folder.path().string()};
    const Key master = new_master_secret();
    Broker broker({address, master, folder.path() / "files"});
    for (const Role role : {Role::submit, Role::worker}) {
      write_all(STDOUT_FILENO, format_token(make_token(master, role, address)) + '\0');
    }
    broker.run(signals.descriptor());
    return 0;
  };
}

}  // namespace dicemill
