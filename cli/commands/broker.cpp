#include "broker/broker.hpp"

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>

#include "broker/state_folder.hpp"
#include "cli/commands/broker_greeting.hpp"
#include "cli/commands/commands.hpp"
#include "common/base/os/signals.hpp"
#include "common/protocol/transport/waiting.hpp"

namespace dicemill {
namespace {

// A descriptor that is readable while either of the two is.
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
    const fs::path path = state ? fs::path(*state) : default_state_folder("broker");
    const auto earlier = advertised_earlier(path);
    const Advertised advertised = choose_advertised(address, advertise, earlier);
    umask(S_IRWXG | S_IRWXO);
    StateFolder folder(path);
    const Descriptor interruption = either_of(signals.descriptor(), folder.rotations());
    // Tokens are checked only when a peer connects, so revoking one must close all connections.
    for (bool first = true; !is_readable(signals.descriptor()); first = false) {
      Broker broker({address,
                     folder.master(),
                     folder.files(),
                     {},
                     log_to_stderr,
                     folder.tune_rules(),
                     folder.holders(),
                     folder.people()});
      if (first) {
        folder.advertise(advertised.address);
        print_greeting(address, advertised, earlier, state, issue_token(path, Role::worker));
      } else {
        log_to_stderr("tokens were revoked; those who hold valid ones will rejoin");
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
    // This process owns the folder, so that it is removed even if the parent is killed.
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
