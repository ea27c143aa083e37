// A real `dicemill worker` and a real `dicemill run`, and a broker that does not keep to the
// protocol.

#include <csignal>
#include <random>

#include "tests/cli/workspace.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/faults/mock_broker.hpp"
#include "tests/faults/odd_messages.hpp"

namespace dicemill {
namespace {

template <typename... Bodies>
bool is_one_of(const wire::Message& message) {
  return (std::holds_alternative<Bodies>(message) || ...);
}

struct Deceived {
  [[nodiscard]] Words worker_command() const {
    return {"worker",    "--farm", mock.token(Role::worker), "--dedicated", "--device", "cpu",
            "--threads", "1"};
  }
  [[nodiscard]] Words run_command() const {
    return job + Words{"--json", "--farm", mock.token(Role::submit)};
  }

  /// Leaves out what rightly ends a peer, a job or a session.
  void send_nonsense(const std::function<wire::Message()>& likely) {
    for (int count = 0; count < 60; ++count) {
      const wire::Message message = odd.roll(2) == 0 ? odd.any() : likely();
      if (is_one_of<wire::Refusal, wire::Rejoin, wire::Part, wire::Welcome, wire::ItemFailed,
                    wire::JobCancelled, wire::Result>(message)) {
        continue;
      }
      odd.hear(message);
      mock.send_everywhere(wire::encode(message));
    }
  }

  /// Each of these makes a peer start a new session.
  void break_the_session(int way) {
    if (way == 0) return mock.send_bytes("\xdd\xff\xff\xff\xff");
    if (way == 1) return mock.send_bytes(std::string(4 * wire::largest_frame, 'x'));
    if (way == 2) return mock.send(wire::Welcome{"", ~std::uint64_t{0}, 0});
    mock.send(wire::Part{"the start of what never ends"});
    mock.send(wire::Rejoin{});
  }

  /// Puts a real broker in the mock's place, under which the run must end as if nothing had been.
  void check_recovery(Background& run) {
    mock.close();
    const Workspace folder;
    const auto broker =
        std::make_shared<Broker>(BrokerOptions{mock.address, mock.master, folder.path() / "files"});
    const Loop loop([broker](int stop) { broker->run(stop); });
    REQUIRE_MESSAGE(run.finish().succeeded(), run.err());
    CHECK(bits_of(Json::parse(run.out())) == bits_of(folder.result(job + Words{"--device=cpu"})));
  }

  const Words job = {"integrate", "x[0]", "--dim", "1", "--samples", "1e4"};
  MockBroker mock;
  OddMessages odd{std::mt19937_64(1)};
};

TEST_CASE_FIXTURE(Deceived, "a worker outlasts a broker's nonsense") {
  Background worker(worker_command());
  for (int session = 0; session < 20; ++session) {
    INFO("session ", session, ": ", worker.err());
    mock.await<wire::Hello>();
    mock.welcome();
    send_nonsense([&] {
      return odd
          .one_of<wire::LoadJob, wire::OpenBatch, wire::Lease, wire::Lease, wire::Revoke,
                  wire::SetApart, wire::CloseBatch, wire::CloseJob, wire::FileChunk, wire::Usage>();
    });
    // Its executor still answers, and finds that a job without files is none.
    constexpr wire::JobId last_job = 12'345;
    mock.send(wire::LoadJob{last_job, "cpu"});
    mock.await([&](const wire::Message& message) {
      const auto* refusal = std::get_if<wire::JobRefused>(&message);
      return refusal != nullptr && refusal->job == last_job;
    });
    break_the_session(session);
  }
  mock.await<wire::Hello>();
  CHECK(worker.err().find('\x1b') == std::string::npos);
  Background run(run_command());
  mock.await<wire::Hello>();
  mock.welcome();
  mock.await<wire::OpenJob>();
  check_recovery(run);
}

TEST_CASE_FIXTURE(Deceived, "a run outlasts a broker's nonsense") {
  Background run(run_command());
  for (int session = 0; session < 20; ++session) {
    INFO("session ", session, ": ", run.err());
    mock.await<wire::Hello>();
    mock.welcome();
    const auto batch = mock.await<wire::Submit>();
    send_nonsense([&] {
      odd.hear(batch);
      return odd.one_of<wire::Pool, wire::DeviceRefused, wire::Notice, wire::FileWanted>();
    });
    mock.send(wire::Result{batch.job, batch.batch, {0, ~std::uint64_t{0}}, "too many items"});
    mock.send(wire::Result{batch.job, batch.batch + 1000, {0, 1}, "no such batch"});
    break_the_session(session);
  }
  mock.await<wire::Hello>();
  CHECK(run.err().find('\x1b') == std::string::npos);
  const Background worker(worker_command());
  check_recovery(run);
}

TEST_CASE_FIXTURE(Deceived, "a run that is sent an impossible result distrusts its device" *
                                doctest::test_suite("long")) {
  Background run(run_command());
  mock.await<wire::Hello>();
  mock.welcome();
  const auto batch = mock.await<wire::Submit>();
  wire::Result result{batch.job, batch.batch, {0, batch.items}, "", "ada", "cpu"};
  SUBCASE("a result that is not one") { result.result = "\xdd\xff\xff\xff\xff"; }
  SUBCASE("sums for strands that the round lacks") {
    result.result =
        std::string("\x93\xc4\x00\xc4\x40", 5) + std::string(64, '\x7f') + '\xc4' + '\0';
  }
  mock.send(result);
  CHECK(mock.await<wire::Distrust>().worker == "ada");
}

TEST_CASE_FIXTURE(Deceived, "a run that is told of an impossible item's failure ends in order") {
  Background run(run_command());
  mock.await<wire::Hello>();
  mock.welcome();
  const auto batch = mock.await<wire::Submit>();
  mock.send(wire::ItemFailed{batch.job, batch.batch, ~std::uint64_t{0}, "ada", "cpu", "why"});
  const Exit exit = run.finish();
  CHECK_MESSAGE(exit.describe() == "exit status 1", run.err());
  CHECK(Json::parse(run.out()).at("status") == "failed");
}

TEST_CASE_FIXTURE(Deceived, "a worker and a run can be stopped in the middle of a flood") {
  Words command;
  SUBCASE("a worker") { command = worker_command(); }
  SUBCASE("a run") { command = run_command(); }
  Background peer(command);
  mock.await<wire::Hello>();
  mock.welcome();
  mock.await<wire::Heartbeat>();
  // It takes longer to read than to send again.
  const std::string heavy = wire::encode(wire::Snapshot{.jobs = std::vector<wire::JobStatus>(20)});
  const Loop flood([&](int stop) {
    while (!is_readable(stop)) mock.send_bytes(heavy);
  });
  peer.process().signal(SIGINT);
  CHECK(peer.finish().signal == 0);
}

TEST_CASE_FIXTURE(Deceived, "a broker of another version is left, with both versions named") {
  Words command;
  SUBCASE("by a worker") { command = worker_command(); }
  SUBCASE("by a run") { command = run_command(); }
  Background peer(command);
  mock.await<wire::Hello>();
  mock.send_bytes("\x92\x63\xa7refusal");
  CHECK(peer.finish().status == 1);
  CHECK(
      contains(peer.err(), fmt::format("it speaks protocol 99, and dicemill {} speaks protocol {}",
                                       DICEMILL_VERSION, wire::version)));
}

}  // namespace
}  // namespace dicemill
