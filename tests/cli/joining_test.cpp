// What the broker tells a newcomer, and what `doctor` tells one who cannot join.

#include <fcntl.h>

#include <cstdlib>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

// In a network namespace of its own, where `start` runs a broker until it listens.
Finished on_own_network(const std::string& script) {
  const Workspace here;
  const std::string prelude = R"sh(PATH=$PATH:/usr/sbin:/sbin
    ip link set lo up
    link() { ip address add "$2" dev "$1"; ip link set "$1" up; }
    cable() { ip link add "$1" type veth peer name "$1-end"; ip link set "$1-end" up; }
    bridge() { ip link add "$1" type bridge; cable "$1-p"; ip link set "$1-p" master "$1" up; }
    await() { for _ in $(seq 3000); do "$@" && return; sleep 0.01; done; false; }
    is_up() { ip link show "$1" | grep -q 'state UP'; }
    start() {
      : >said; "$0" broker --state state "$@" 2>said & broker=$!
      await grep -q listening said
    }
    stop() { kill $broker; wait $broker; cat said; }
    doctor() {
      "$0" token worker --state state >token
      PATH=/nowhere OCL_ICD_VENDORS=/nowhere "$0" doctor --farm @token | grep " farm:"
    }
  )sh";
  return run_command(
      {.arguments = {"unshare", "--user", "--map-root-user", "--net", "--pid", "--mount-proc",
                     "--kill-child", "sh", "-ec", prelude + script, DICEMILL_PROGRAM},
       .directory = here.path()});
}

bool has_own_networks() {
  const Finished trial = on_own_network("bridge one; nft list ruleset");
  if (!trial.exit.succeeded()) {
    skip("it takes user namespaces, iproute2 and nftables: " + trial.err);
  }
  return trial.exit.succeeded();
}

void check_prints(const std::string& script, const Words& expected, const Words& unwanted = {}) {
  const Finished finished = on_own_network(script);
  INFO(script, "\n", finished.out, finished.err);
  CHECK(finished.exit.succeeded());
  for (const std::string& part : expected) CHECK_MESSAGE(contains(finished.out, part), part);
  for (const std::string& part : unwanted) CHECK_MESSAGE(!contains(finished.out, part), part);
}

TEST_CASE("a broker's tokens name the address that others most likely reach") {
  if (!has_own_networks()) return;
  const std::string guests = "bridge docker0; link docker0 172.17.0.1/16; await is_up docker0\n";
  check_prints(guests + "start; stop", {"name 127.0.0.1:7440", "--advertise"});
  check_prints(guests + R"(cable other; link other 10.9.0.2/24
                           cable eth0; link eth0 10.8.0.2/24; ip route add default via 10.8.0.1
                           await is_up eth0; start; stop)",
               {"name 10.8.0.2:7440", "eth0, a container's", "--advertise"});
  check_prints(guests + R"(cable vpn; link vpn 10.8.0.2/24; ip route add default via 10.8.0.1
                           bridge slow; link slow 10.6.0.2/24; bridge lan; link lan 10.7.0.2/24
                           ip route add default via 10.6.0.1 metric 600
                           ip route add default via 10.7.0.1 metric 100
                           await is_up lan; start; stop)",
               {"name 10.7.0.2:7440"}, {"--advertise"});
  check_prints("start; stop >/dev/null; start --advertise ada; stop",
               {"name ada:7440", "Earlier tokens name 127.0.0.1:7440", "token worker"});
}

TEST_CASE("a broker prints the line to paste only to a terminal, and only at first") {
  const Workspace here;
  const Words broker = {"broker", "--listen", "127.0.0.1:" + std::to_string(free_ports()),
                        "--state", here.path() / "state"};
  const auto token = [&] {
    const std::string line = here.run({"token", "worker", "--state", here.path() / "state"}).out;
    return line.substr(0, line.find('\n'));
  };
  SUBCASE("a terminal") {
    const Descriptor screen(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    REQUIRE(unlockpt(screen.get()) == 0);
    const Descriptor terminal(open(ptsname(screen.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
    const Child first(
        {.arguments = Words{DICEMILL_PROGRAM} + broker, .descriptors = {-1, -1, terminal.get()}});
    std::string shown;
    REQUIRE(eventually([&] {
      for (char byte = 0; read(screen.get(), &byte, 1) == 1;) shown += byte;
      return contains(shown, "says why");
    }));
    CHECK(contains(shown, "  DICEMILL_FARM=" + token() + " dicemill worker\r\n"));
  }
  SUBCASE("a log") {
    Background first(broker);
    first.await("says why");
    CHECK(contains(first.err(), "dicemill token worker --state " + here.path().string()));
    CHECK(!contains(first.err() + first.out(), token()));
  }
  Background later(broker);
  later.await("listening");
  CHECK(!contains(later.err(), "dicemill token"));
}

TEST_CASE("doctor tells apart what keeps a machine from its farm") {
  if (!has_own_networks()) return;
  // Each at once, as two of them wait for an answer that never comes.
  const std::string cases = R"sh(
    try() { (mkdir "$1"; cd "$1"; port=$1; here="--listen 127.0.0.1:$1"; eval "$2") >"$1.out" & }
    try 7000 'start $here; doctor'
    try 7010 'start $here; stop >/dev/null; doctor'
    try 7020 'start $here --advertise nowhere.invalid; doctor'
    try 7030 'start $here --advertise 10.1.2.3; doctor'
    try 7040 'start $here; stop >/dev/null; start $here --state other; doctor'
    try 7050 'start $here; cp -r state old; "$0" token worker --state state --rotate >new 2>&1
              await grep -q revoked said; mv state used; mv old state; doctor'
    nft 'add table inet test; add chain inet test in { type filter hook input priority 0; }
         add rule inet test in tcp dport 7061 drop
         add rule inet test in tcp dport 7062 reject with tcp reset'
    try 7060 'start $here; doctor'
    serve='import socket
server, mute = (socket.create_server(("127.0.0.1", port)) for port in (7070, 7071))
print("ready", flush=True)
client, _ = server.accept()
client.recv(11)
client.sendall(b"HTTP/1.0 400 Bad Request\r\n")
server.accept()'
    try 7070 'start $here; stop >/dev/null; python3 -c "$serve" >ready & await test -s ready; doctor'
    wait; cat ./*.out
  )sh";
  check_prints(cases,
               {"at 127.0.0.1:7000 takes this worker token on all three ports",
                "closed ports 7010, 7011, 7012 of 127.0.0.1: the machine answers",
                "cannot resolve nowhere.invalid", "no route to ports 7030, 7031, 7032",
                "wrong token: a broker listens on ports 7040, 7041, 7042",
                "revoked token: this farm's broker listens on ports 7050, 7051, 7052",
                "filtered port 7061 of 127.0.0.1: the broker runs",
                "closed port 7062 of 127.0.0.1: the broker runs",
                "something else than a broker listens on port 7070", "no answer from port 7071"});
}

}  // namespace
}  // namespace dicemill
