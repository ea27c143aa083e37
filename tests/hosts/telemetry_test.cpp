#include "common/client/watcher.hpp"
#include "tests/broker/scenario.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

template <typename Wanted>
Wanted next_published(Watcher& watcher) {
  while (auto news = watcher.next(Clock::now() + 30s)) {
    if (auto* wanted = std::get_if<Wanted>(&*news)) return std::move(*wanted);
  }
  throw Error("nothing was published");
}

TEST_CASE("nothing is published to nobody, and a newcomer still learns what has happened") {
  const LocalBroker broker;
  Client client(broker.token(Role::submit));
  client.open_job("early");
  REQUIRE(eventually([&] { return !query_status(broker.token(Role::watch)).events.empty(); }));
  Watcher watcher(broker.token(Role::watch));
  const auto first = next_published<wire::Snapshot>(watcher);
  CHECK(first.sequence == 2);
  CHECK(first.events.at(0).name == "early");
}

TEST_CASE("events go in bursts that fit a subscriber's queue") {
  const Address address{"127.0.0.1", free_ports()};
  const Key master = new_master_secret();
  Listener listener(address, master);
  const FarmState farm;
  Publisher publisher(listener, farm);
  TimePoint now = Clock::now();
  const auto comes_to_rest = [&](bool rests) {
    return eventually([&] {
      listener.wait(-1, Clock::now());
      listener.admit();
      publisher.serve(now += 1s);
      return (publisher.deadline() == TimePoint::max()) == rests;
    });
  };
  const auto count_sent = [&] {
    publisher.serve(now);
    wire::Snapshot snapshot;
    publisher.complete(snapshot);
    return snapshot.events.size();
  };
  {
    Network network;
    const Dialer subscriber(network, make_token(master, Role::watch, address), Port::telemetry);
    REQUIRE(comes_to_rest(false));
    for (int event = 0; event < 100; ++event) publisher.add({.event = "join"});
    CHECK(count_sent() == 8);
    CHECK(count_sent() == 8);
    now = publisher.deadline();
    CHECK(count_sent() == 16);
  }
  CHECK(comes_to_rest(true));
}

TEST_CASE("workers that leave together make one reassignment") {
  Scenario farm;
  farm.open(1, 1000);
  for (const char* name : {"ada", "bob", "cy"}) {
    farm.join(name);
    farm.load(name);
  }
  std::uint64_t items = 0;
  for (const char* name : {"ada", "bob", "cy"}) {
    while (const auto lease = farm.take<wire::Lease>(name)) items += lease->range.size();
    farm.say(name, wire::Goodbye{});
  }
  std::vector<std::string> told;
  for (int tick = 0; tick < 10; ++tick) {
    for (const auto& action : farm.scheduler.step(Scheduler::Tick{}, farm.now += 500ms)) {
      if (const auto* news = std::get_if<action::Publish>(&action)) {
        told.push_back(news->happening.event + ": " + news->happening.detail);
      }
    }
  }
  CHECK(told == std::vector{fmt::format("reassign: {} items from ada and 2 more workers", items)});
}

TEST_CASE("the broker believes a worker's address only from its own loopback") {
  Scenario farm;
  const auto address_shown = [&](const std::string& name, std::uint64_t instance,
                                 const std::string& seen, const std::string& claimed) {
    farm.step(
        Scheduler::Received{name, Role::worker, wire::Hello{Role::worker, instance, name}, seen});
    farm.step(Scheduler::Received{name, Role::worker, wire::HostLoad{.address = claimed}});
    return farm.status_of(name).host.address;
  };
  CHECK(address_shown("far", 1, "10.0.0.1", "172.17.0.2") == "10.0.0.1");
  CHECK(address_shown("near", 2, "", "10.0.0.2") == "10.0.0.2");
  CHECK(address_shown("odd", 3, "", "x slots=1").empty());
}

TEST_CASE("the pyzmq example, status and watch follow a real run") {
  const Workspace here;
  const TestBroker broker;
  const TestWorker worker(broker, "ada");
  const Capture printed;
  const Child python({.arguments = {"/usr/bin/python3", example("subscribe.py")},
                      .environment = Words{"DICEMILL_FARM=" + broker.token("watch")},
                      .descriptors = {-1, printed.descriptor(), 2}});
  const Background run({"integrate", "-x[0]", "--dim", "1", "--rel-error", "1e-15", "--method",
                        "plain", "--time-limit", "1h", "--farm", broker.token("submit")});
  CHECK(eventually([&] { return contains(printed.text(), "{'ada': ("); }));

  Json job;
  REQUIRE(eventually([&] {
    job = Json::parse(broker.status())["jobs"][0];
    return job["fraction"].is_number() && !job["estimates"].empty();
  }));
  const Json& estimate = job["estimates"][0];
  CHECK(std::abs(estimate["value"].get<double>() + 0.5) < 6 * estimate["error"].get<double>());
  CHECK(job["seconds_left"] <= 3600);
  CHECK(contains(job["summary"], "±"));

  Background events({"watch", "--topic", "event", "--farm", broker.token("watch")});
  events.await(R"("event":"open")");
  CHECK(contains(events.out(), R"("event":"join")"));
  CHECK(!contains(events.out(), R"("topic":"load")"));
}

}  // namespace
}  // namespace dicemill
