// A real broker, and peers that hold a token but do not keep to the protocol.

#include <list>
#include <random>

#include "common/client/watcher.hpp"
#include "tests/farm/bare_peer.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/faults/odd_messages.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

struct BesiegedBroker {
  BarePeer& join(Role role) {
    BarePeer& peer = peers.emplace_back(broker.token(role));
    peer.send(wire::Hello{role, peers.size(), "rogue"});
    peer.await<wire::Welcome>();
    return peer;
  }

  void check_that_it_serves() const {
    const Loop worker = start_worker(broker, "honest");
    Client client(broker.token(Role::submit));
    client.submit(open_job(client), {"echo", 100});
    for (const auto& result : collect(client, 100)) CHECK(result.result == "echo");
  }

  LocalBroker broker{{.heartbeat = 100ms, .timeout = 600s, .grace = 600s}};
  std::list<BarePeer> peers;
};

/// Sends one odd message after another, and starts a new session whenever the broker ends one.
class Rogue {
 public:
  Rogue(const Token& token, std::uint64_t seed)
      : hello_{token.role, seed, "cpu", false, "host"},
        control_(token),
        files_(token, Port::files),
        odd_(std::mt19937_64(seed)) {
    odd_.allow_words({"pause", "unpause", "drain", "cancel", "held"});
    start_session();
  }

  void misbehave() {
    files_.send(odd_.one_of<wire::FileWanted, wire::FileChunk, wire::Part>());
    files_.send_bytes(odd_.damage(odd_.any()));
    const wire::Message message = odd_.from(hello_.role);
    // The query below must be the only one, so that its answer marks the end of the turn.
    if (std::holds_alternative<wire::StatusQuery>(message)) return;
    control_.send_bytes(odd_.roll(32) == 0 ? odd_.damage(message) : wire::encode(message));
    control_.send(wire::StatusQuery{});
    while (const auto answer = control_.next(Clock::now() + 30s)) {
      odd_.hear(*answer);
      leases += std::holds_alternative<wire::Lease>(*answer) ? 1 : 0;
      if (std::holds_alternative<wire::Snapshot>(*answer)) return;
      if (std::holds_alternative<wire::Rejoin>(*answer)) return start_session();
    }
    FAIL("the broker does not answer");
  }

  void leave() {
    control_.send(wire::Goodbye{});
    control_.send(wire::StatusQuery{});
    control_.await<wire::Rejoin>();
  }

  int leases = 0;

 private:
  // A sound start, so that there are leases to be odd about.
  void start_session() {
    control_.send(hello_);
    if (hello_.role == Role::worker) control_.send(wire::AddDevice{"cpu", "", {"cpu"}});
    if (hello_.role != Role::submit) return;
    const wire::Submit batch{1, 1, "", 1000, 1000};
    control_.send(wire::OpenJob{batch.job, "cpu", true});
    control_.send(wire::AddVariant{batch.job, {"cpu"}});
    control_.send(batch);
    odd_.hear(batch);
  }

  wire::Hello hello_;
  BarePeer control_;
  BarePeer files_;
  OddMessages odd_;
};

TEST_CASE_FIXTURE(BesiegedBroker, "odd messages in any order leave a broker working") {
  std::list<Rogue> rogues;
  for (const Role role : {Role::submit, Role::submit, Role::worker, Role::worker, Role::watch}) {
    rogues.emplace_back(broker.token(role), rogues.size());
  }
  for (int turn = 0; turn < 400; ++turn) {
    for (Rogue& rogue : rogues) rogue.misbehave();
  }
  int leases = 0;
  for (Rogue& rogue : rogues) {
    rogue.leave();
    leases += rogue.leases;
  }
  CHECK_MESSAGE(leases > 0, "the messages were too odd to reach the scheduling");
  const wire::Snapshot farm = query_status(broker.token(Role::watch));
  CHECK(farm.workers.empty());
  CHECK(farm.jobs.empty());
  check_that_it_serves();
}

TEST_CASE_FIXTURE(BesiegedBroker, "a message that never ends is refused") {
  BarePeer& peer = join(Role::worker);
  const std::string part = wire::encode(wire::Part{std::string(wire::chunk_size, 'x')});
  for (std::size_t sent = 0; sent <= wire::largest_message; sent += wire::chunk_size) {
    peer.send_bytes(part);
  }
  CHECK(peer.await<wire::Refusal>().reason == "a malformed message: bad length");
  check_that_it_serves();
}

TEST_CASE_FIXTURE(BesiegedBroker, "a frame over the limit closes its connection") {
  BarePeer& peer = join(Role::submit);
  peer.send_bytes(std::string(4 * wire::largest_frame, 'x'));
  CHECK(eventually([&] { return !peer.next(Clock::now() + 1ms) && peer.was_disconnected(); }));
  check_that_it_serves();
}

TEST_CASE_FIXTURE(BesiegedBroker, "absurd counts are refused, or cost nothing") {
  BarePeer& worker = join(Role::worker);
  worker.send(wire::AddDevice{"cpu", "", std::vector<std::string>(100'000, "tag")});
  CHECK(worker.await<wire::Refusal>().reason.find("tags") != std::string::npos);

  constexpr std::uint64_t most = ~std::uint64_t{0};
  BarePeer& submitter = join(Role::submit);
  submitter.send(wire::OpenJob{most, "vast"});
  submitter.send(wire::AddVariant{most, {"rare"}, {{"vast", std::string(64, '0'), most}}});
  submitter.send(wire::Submit{most, most, "", most, 1, {{1, most - 1}}});
  submitter.send(wire::AddVariant{most, {}, {50'000, {"many", std::string(64, '1'), 1}}});
  CHECK(submitter.await<wire::Refusal>().reason.find("files") != std::string::npos);
  check_that_it_serves();
}

TEST_CASE_FIXTURE(BesiegedBroker, "a peer that floods and never reads holds up nobody") {
  BarePeer& peer = join(Role::watch);
  const BarePeer subscriber(broker.token(Role::watch), Port::telemetry);
  const Loop flood([&peer](int stop) {
    const std::string query = wire::encode(wire::StatusQuery{});
    while (!is_readable(stop)) peer.send_bytes(query);
  });
  check_that_it_serves();
}

TEST_CASE_FIXTURE(BesiegedBroker,
                  "a peer cannot fill the broker with answers that it never reads") {
  BarePeer& peer = join(Role::worker);
  peer.send(wire::AddDevice{"cpu", "", std::vector<std::string>(64, std::string(255, 't'))});
  const auto workers = [&] { return query_status(broker.token(Role::watch)).workers.size(); };
  REQUIRE(workers() == 1);
  // Far fewer than a queue may hold, but 300 MB of answers.
  for (int query = 0; query < 20'000; ++query) peer.send(wire::StatusQuery{});
  CHECK(eventually([&] { return workers() == 0; }));
  CHECK(peer.await<wire::Refusal>().reason == "it asks faster than it reads the answers");
}

}  // namespace
}  // namespace dicemill
