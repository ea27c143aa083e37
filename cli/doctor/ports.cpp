#include "cli/doctor/ports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <map>

#include "common/protocol/transport/port_probe.hpp"

namespace dicemill {
namespace {

// {0} names the ports that show it, {1} is the host, {2} all three ports, and {3} the token's role.
std::string_view port_trouble(PortFinding finding, bool broker_runs) {
  switch (finding) {
    case PortFinding::unknown_name:
      return "unknown name: this machine cannot resolve {1}. Start the broker with --advertise and "
             "an address that this machine knows, and make a new token";
    case PortFinding::no_route:
      return "no route to {0}: that machine is off or on another network, or a firewall rejects "
             "us. Allow TCP {2} there, or start the broker with --advertise and an address that "
             "this machine reaches, and make a new token";
    case PortFinding::filtered:
      return broker_runs ? "filtered {0}: the broker runs, but a firewall drops these packets. "
                           "Allow TCP {2} there"
                         : "filtered {0}: nothing comes back, so a firewall drops the packets, or "
                           "that machine is off. Allow TCP {2} there; if its address has changed, "
                           "make a new token";
    case PortFinding::closed:
      return broker_runs ? "closed {0}: the broker runs, but not all of its ports lead to it. "
                           "Forward, publish or allow all of TCP {2}"
                         : "closed {0}: the machine answers, but nothing listens, so the token was "
                           "not tried. Start `dicemill broker` there; if it runs, see to its "
                           "--listen, and that no firewall rejects TCP {2}";
    case PortFinding::mute:
      return "no answer from {0}, though something listens: the broker is suspended, or that is "
             "another program. `ss -ltnp` there names it";
    case PortFinding::stranger:
      return "something else than a broker listens on {0}; `ss -ltnp` there names it. Start the "
             "broker with --listen on three free ports, and make a new token";
    case PortFinding::other_farm:
      return broker_runs ? "another broker's socket is on {0}. Forward each of TCP {2} to the port "
                           "of this farm's broker that matches it"
                         : "wrong token: a broker listens on {0}, but it is another farm's, or has "
                           "a new --state. Run `dicemill token {3}` there for its token";
    case PortFinding::token_refused:
      return "revoked token: this farm's broker listens on {0}, but no longer accepts it. Run "
             "`dicemill token {3}` there for the new one";
    case PortFinding::open:
      break;
  }
  return "";
}

}  // namespace

std::vector<std::string> examine_ports(const Token& token) {
  const Address& address = token.address;
  if (address.is_private()) return {};
  // Longer than the 3 s that Linux takes to report that a host on the local network is off.
  constexpr Duration longest_wait = std::chrono::seconds(4);
  std::map<int, std::future<PortFinding>> probes;
  for (const Port port : {Port::control, Port::telemetry, Port::files}) {
    probes[address.port + static_cast<int>(port)] =
        std::async(std::launch::async, probe_port, token, port, longest_wait);
  }
  std::map<PortFinding, std::vector<int>> findings;
  for (auto& [number, probe] : probes) findings[probe.get()].push_back(number);

  const bool broker_runs =
      findings.erase(PortFinding::open) > 0 || findings.contains(PortFinding::token_refused);
  const std::string all = fmt::format("{}-{}", address.port, address.port + 2);
  std::vector<std::string> troubles;
  troubles.reserve(findings.size());
  for (const auto& [finding, numbers] : findings) {
    const std::string ports = fmt::format("port{} {} of {}", numbers.size() == 1 ? "" : "s",
                                          fmt::join(numbers, ", "), address.host);
    troubles.push_back(fmt::format(fmt::runtime(port_trouble(finding, broker_runs)), ports,
                                   address.host, all, role_name(token.role)));
  }
  return troubles;
}

}  // namespace dicemill
