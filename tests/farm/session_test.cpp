#include <csignal>

#include "common/base/hash.hpp"
#include "common/client/private_farm.hpp"
#include "common/client/watcher.hpp"
#include "tests/farm/bare_peer.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

using doctest::Contains;

constexpr Timeouts hasty{.heartbeat = 50ms, .timeout = 600ms, .grace = 600ms};

template <typename Wanted>
Wanted await_news(Watcher& watcher) {
  const TimePoint deadline = Clock::now() + 30s;
  while (const auto news = watcher.next(deadline)) {
    if (const auto* wanted = std::get_if<Wanted>(&*news)) return *wanted;
  }
  throw Error("the news did not come");
}

TEST_CASE("a worker whose connection closes is missed long before its timeout") {
  const LocalBroker broker({.heartbeat = 60s, .timeout = 600s});
  Client client(broker.token(Role::submit));
  client.submit(open_job(client), {"work", 100});
  BarePeer(broker.token(Role::worker)).take_a_lease();
  CHECK(await<Notice>(client).text ==
        "lost worker bare (its connection closed); its work goes to others");
  const Loop worker = start_worker(broker);
  collect(client, 100);
}

TEST_CASE("a silent worker's range goes to another, and its late result does not count") {
  const LocalBroker broker(hasty);
  Client client(broker.token(Role::submit));
  const JobId job = open_job(client);
  client.submit(job, {"echo", 100});
  BarePeer silent(broker.token(Role::worker));
  const wire::Lease lease = silent.take_a_lease();
  silent.await<wire::Rejoin>();
  silent.send(wire::LeaseDone{lease.job, lease.lease, "cpu", "late"});
  silent.await<wire::Rejoin>();
  const Loop worker = start_worker(broker);
  for (const auto& result : collect(client, 100)) CHECK(result.result == "echo");
}

TEST_CASE("a job ends with its submitter") {
  const LocalBroker broker(hasty);
  const auto jobs = [&] { return query_status(broker.token(Role::watch)).jobs.size(); };
  SUBCASE("who says goodbye") {
    Client client(broker.token(Role::submit));
    open_job(client);
    REQUIRE(eventually([&] { return jobs() == 1; }));
  }
  SUBCASE("who vanishes") {
    BarePeer submitter(broker.token(Role::submit));
    submitter.send(wire::Hello{Role::submit});
    submitter.send(wire::OpenJob{1, "job"});
    submitter.send(wire::StatusQuery{});
    REQUIRE(submitter.await<wire::Snapshot>().jobs.size() == 1);
  }
  CHECK(eventually([&] { return jobs() == 0; }));
}

TEST_CASE("a worker keeps the name that it was given when the broker restarts") {
  LocalBroker broker;
  const auto names = [&] {
    std::string all;
    for (const auto& worker : query_status(broker.token(Role::watch)).workers)
      all += worker.name + ' ';
    return all;
  };
  std::unique_ptr<Loop> first(new Loop(start_worker(broker, "pc")));
  REQUIRE(eventually([&] { return names() == "pc "; }));
  const Loop second = start_worker(broker, "pc");
  REQUIRE(eventually([&] { return names() == "pc pc-2 "; }));
  first.reset();
  broker.stop();
  broker.start();
  CHECK(eventually([&] { return names() == "pc-2 "; }));
}

TEST_CASE("a job, its worker and a watcher carry on after the broker restarts") {
  const TemporaryDirectory folder;
  write_file(folder.path() / "data", "shipped again");
  LocalBroker broker;
  const Loop worker = start_worker(broker);
  Client client(broker.token(Role::submit));
  Watcher watcher(broker.token(Role::watch));
  client.submit(open_job(client, {{"data", folder.path() / "data"}}),
                {"nanoseconds 1000000", 400, 8});
  RangeSet covered;
  while (covered.size() < 20) covered.add(await<RangeResult>(client).range);

  broker.stop();
  await_news<BrokerLink::Trouble>(watcher);
  broker.start();
  collect(client, 400, covered);
  await_news<wire::Snapshot>(watcher);
}

TEST_CASE("a watcher gets the whole farm at once, then numbered news") {
  const LocalBroker broker;
  const Loop ada = start_worker(broker, "ada");
  REQUIRE(eventually([&] { return !query_status(broker.token(Role::submit)).workers.empty(); }));
  Watcher watcher(broker.token(Role::worker));
  const auto first = await_news<wire::Snapshot>(watcher);
  CHECK(first.workers.at(0).name == "ada");
  {
    const Loop twin = start_worker(broker, "ada");
    const auto join = await_news<wire::Event>(watcher);
    CHECK(join.event == "join");
    CHECK(join.name == "ada-2");
    CHECK(join.sequence > first.sequence);
  }
  CHECK(await_news<wire::Event>(watcher).event == "leave");
}

TEST_CASE("each wrong token gets its own message") {
  const LocalBroker broker;
  Token token = broker.token(Role::submit);
  const char* expected = nullptr;
  SUBCASE("another farm's") {
    token = make_token(new_master_secret(), Role::submit, token.address);
    expected = "probably for another farm";
  }
  SUBCASE("an unknown secret") {
    token.secret = new_master_secret();
    expected = "does not accept this token";
  }
  SUBCASE("the wrong role") {
    token = broker.token(Role::watch);
    expected = "takes a submit token, not a watch token";
  }
  SUBCASE("the wrong role, relabelled") {
    token.secret = broker.token(Role::worker).secret;
    expected = "refused us: this takes a submit token, not a worker token";
  }
  CHECK_THROWS_WITH_AS(Client{token}, Contains(expected), Error);
}

TEST_CASE("telemetry needs a token, and files a worker's") {
  const TemporaryDirectory folder;
  write_file(folder.path() / "data", "private");
  const LocalBroker broker;
  Client client(broker.token(Role::submit));
  open_job(client, {{"data", folder.path() / "data"}});
  Token unknown = broker.token(Role::watch);
  unknown.secret = new_master_secret();

  BarePeer stranger(unknown, Port::telemetry);
  BarePeer watcher(broker.token(Role::watch), Port::files);
  BarePeer worker(broker.token(Role::worker), Port::files);
  const wire::FileWanted wanted{1, describe_file("data", folder.path() / "data").hash};
  client.workers();  // by its answer, the broker knows the job
  watcher.send(wanted);
  worker.send(wanted);
  CHECK(worker.await<wire::FileChunk>().bytes == "private");
  BarePeer(broker.token(Role::watch), Port::telemetry).await<wire::Snapshot>();
  CHECK_FALSE(watcher.find<wire::FileChunk>(50ms));
  CHECK_FALSE(stranger.find<wire::Snapshot>(50ms));
}

TEST_CASE("a file that changes under a job ends the submitter's session with its name") {
  const TemporaryDirectory folder;
  write_file(folder.path() / "table", "before");
  const LocalBroker broker;
  Client client(broker.token(Role::submit));
  open_job(client, {{"table", folder.path() / "table"}});
  write_file(folder.path() / "table", "after!");
  client.workers();
  BarePeer worker(broker.token(Role::worker), Port::files);
  worker.send(wire::FileWanted{1, content_hash("before")});
  CHECK_THROWS_WITH_AS(await<RangeResult>(client), Contains("table did not arrive: it has changed"),
                       Error);
}

TEST_CASE("a peer that talks nonsense is refused, and the broker carries on") {
  const LocalBroker broker;
  BarePeer peer(broker.token(Role::worker));
  peer.send(wire::Hello{Role::worker, 1, "bare"});
  std::string expected;
  SUBCASE("bytes") {
    peer.send_bytes("\xdd\xff\xff\xff\xff");
    expected = "malformed";
  }
  SUBCASE("another role's message") {
    peer.send(wire::OpenJob{1, "job"});
    expected = "'open_job' is not allowed in a worker session";
  }
  SUBCASE("another version") {
    peer.send_bytes("\x91\x63");
    expected = fmt::format("it speaks protocol 99, and dicemill {} speaks protocol {}",
                           DICEMILL_VERSION, wire::version);
  }
  CHECK(peer.await<wire::Refusal>().reason.find(expected) != std::string::npos);
  CHECK(query_status(broker.token(Role::watch)).workers.empty());
}

TEST_CASE("a private farm has one worker, no port, and leaves nothing") {
  fs::path folder;
  {
    PrivateFarm farm({.threads = 1, .device = "cpu"}, DICEMILL_PROGRAM);
    REQUIRE(farm.token().address.is_private());
    folder = farm.token().address.host;
    CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
    Client client(farm.token());
    while (await<PoolChanged>(client).device_tags.empty()) {
    }
    CHECK(query_status(farm.token()).workers.size() == 1);
    farm.check_alive();

    SUBCASE("when all goes well") {}
    SUBCASE("when its processes are killed") {
      for (const pid_t child : descendants(getpid())) kill(child, SIGKILL);
      CHECK_THROWS_WITH_AS(eventually([&] { return farm.check_alive(), false; }),
                           Contains("signal 9"), Error);
    }
  }
  CHECK_FALSE(fs::exists(folder));
  CHECK(descendants(getpid()).empty());
}

TEST_CASE("a private farm refuses options that this machine cannot meet") {
  CHECK_THROWS_WITH_AS(PrivateFarm({.cpu_level = "z80"}, DICEMILL_PROGRAM), Contains("z80"),
                       InputError);
  CHECK(descendants(getpid()).empty());
}

}  // namespace
}  // namespace dicemill
