#include "tests/faults/hosts.hpp"

#include "common/base/error.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

// Debian keeps these off an ordinary user's PATH.
constexpr std::string_view with_sbin = "PATH=$PATH:/usr/sbin:/sbin\n";

constexpr const char* firewall = R"(nft -f - <<END
table inet test {
  counter lost {}
  chain cable {}
  chain incoming {
    type filter hook input priority 0
    jump cable
    tcp flags & (syn | ack) == syn drop
  }
  chain outgoing {
    type filter hook output priority 0
    jump cable
  }
}
END
)";

}  // namespace

std::string Hosts::obstacle() {
  const std::string trial = fmt::format(
      "{}nsenter --version\nip link add one type veth peer name two\n{}", with_sbin, firewall);
  try {
    const Finished finished = run_command(
        {.arguments = {"unshare", "--user", "--map-root-user", "--net", "sh", "-ec", trial}});
    return finished.exit.succeeded() ? "" : finished.exit.describe() + ": " + finished.err;
  } catch (const Error& error) {
    return error.what();
  }
}

Hosts::Hosts(std::size_t count) {
  add_namespace({"unshare", "--user", "--map-root-user"});
  shell(hub, fmt::format("ip link set lo up; ip address add {} dev lo", hub_address));
  for (std::size_t host = 1; host <= count; ++host) {
    auto words = enter(hub);
    words.emplace_back("unshare");
    add_namespace(std::move(words));
    shell(hub, fmt::format("ip link add to{0} type veth peer name uplink netns {1}\n"
                           "ip address add 10.77.{0}.1/24 dev to{0}; ip link set to{0} up",
                           host, ids_.back()));
    shell(host, fmt::format("ip address add 10.77.{0}.2/24 dev uplink; ip link set uplink up\n"
                            "ip route add default via 10.77.{0}.1\n{1}",
                            host, firewall));
  }
}

// A process holds each namespace open. Until it speaks, it may still be in this machine's own.
void Hosts::add_namespace(std::vector<std::string> words) {
  words.insert(words.end(), {"--net", "sh", "-c", "echo inside; exec cat"});
  const Capture out;
  Child& holder = holders_.emplace_back(
      Command{.arguments = words, .descriptors = {lifeline_.read_end.get(), out.descriptor(), 2}});
  eventually([&] { return !out.text().empty() || holder.poll(); });
  if (out.text() != "inside\n") throw Error("cannot make a network namespace");
  ids_.push_back(holder.id());
}

std::vector<std::string> Hosts::enter(std::size_t host) const {
  return {"nsenter", "--target", std::to_string(ids_.at(host)),
          "--user",  "--net",    "--preserve-credentials"};
}

void Hosts::cut_off(std::size_t host) const {
  shell(host, "nft add rule inet test cable counter name lost drop");
}

void Hosts::reconnect(std::size_t host) const { shell(host, "nft flush chain inet test cable"); }

bool Hosts::has_lost_packets(std::size_t host) const {
  return shell(host, "nft list counter inet test lost").find("packets 0 ") == std::string::npos;
}

std::string Hosts::shell(std::size_t host, const std::string& script) const {
  auto words = enter(host);
  words.insert(words.end(), {"sh", "-ec", std::string(with_sbin) + script});
  const Finished finished = run_command({.arguments = words});
  if (!finished.exit.succeeded()) throw Error("`{}` failed: {}", script, finished.err);
  return finished.out;
}

}  // namespace dicemill
