#include <doctest/doctest.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <list>

#include "broker/state_folder.hpp"
#include "common/client/watcher.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

struct CrampedBroker {
  static constexpr std::size_t limit = 64;

  CrampedBroker() {
    broker.await("listening");
    const rlimit cramped{limit, limit};
    REQUIRE(prlimit(broker.process().id(), RLIMIT_NOFILE, &cramped, nullptr) == 0);
  }

  TemporaryDirectory state;
  Background broker{{"broker", "--listen", "127.0.0.1:" + std::to_string(free_ports()), "--state",
                     state.path().string()}};
};

TEST_CASE_FIXTURE(CrampedBroker, "connections past the descriptor limit are closed, and reported") {
  const Token watch = issue_token(state.path(), Role::watch);
  int port = watch.address.port;
  SUBCASE("on the control port") {}
  SUBCASE("on the files port") { port += 2; }
  const sockaddr_in place{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  std::vector<Descriptor> connections;
  for (std::size_t count = 0; count < 4 * limit; ++count) {
    const int number =
        connections.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    REQUIRE(connect(number, reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0);
  }
  broker.await("out of file descriptors (the limit is 64)");

  // Any that were left waiting to be accepted would keep libzmq spinning.
  const auto is_closed = [](const Descriptor& connection) {
    pollfd item{connection.get(), POLLRDHUP, 0};
    return poll(&item, 1, 0) > 0;
  };
  const auto all_are_settled = [&] {
    std::erase_if(connections, is_closed);
    return connections.size() < limit;
  };
  CHECK(eventually(all_are_settled, std::chrono::seconds(20)));  // before handshakes time out

  connections.clear();
  CHECK(eventually([&] {
    return run_command({.arguments = {DICEMILL_PROGRAM, "status", "--farm", format_token(watch)}})
        .exit.succeeded();
  }));
}

TEST_CASE_FIXTURE(CrampedBroker, "a worker for which there are no descriptors waits its turn") {
  const Token worker = issue_token(state.path(), Role::worker);
  Network network;
  std::list<BrokerLink> links;
  const auto add_link = [&]() -> BrokerLink& {
    return links.emplace_back(network, worker, wire::Hello{.role = Role::worker, .name = "ada"});
  };
  std::string trouble;
  const auto serve = [&] {
    for (BrokerLink& link : links) {
      while (const auto event = link.next()) {
        if (const auto* told = std::get_if<BrokerLink::Trouble>(&*event)) trouble = told->text;
      }
    }
  };
  while (trouble.empty() && links.size() < limit) {
    const BrokerLink& link = add_link();
    REQUIRE(eventually([&] { return serve(), link.joined() || !trouble.empty(); }));
  }
  CHECK(trouble.ends_with("is out of file descriptors for more workers"));
  broker.await("workers beyond 8 have to wait");
  CHECK(query_status(worker).workers.size() == 8);

  links.pop_front();
  CHECK(eventually([&] { return serve(), links.back().joined(); }));
}

}  // namespace
}  // namespace dicemill
