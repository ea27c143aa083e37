#include "common/protocol/transport/broker_link.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

/// A run with no end, which has an estimate once this is made.
struct EndlessRun : Workspace {
  EndlessRun() { run.await("samples  "); }

  TestBroker broker;
  TestWorker worker{broker, "ada"};
  std::string run_file = path() / "endless.run";
  Background run{{"integrate", "exp(-x[0])", "--bounds", "0:1", "--method", "plain", "--samples",
                  "1e13", "--name", "endless", "--json", "--run-file", run_file, "--farm",
                  broker.token("submit")}};
};

TEST_CASE_FIXTURE(EndlessRun,
                  "a run outlasts its broker, and ends with its estimate if cancelled") {
  broker.kill();
  run.await("; trying again");
  broker.start();
  run.await("connected to the broker again");
  REQUIRE(eventually([&] { return contains(broker.status(), "endless"); }));

  Network network;
  BrokerLink link(network, parse_token(broker.token("submit")), {.role = Role::submit});
  link.join();
  link.send(wire::Steer{"cancel", "endless"});
  CHECK(run.finish().status == 130);
  CHECK(contains(run.err(), "the job was cancelled"));
  const Json stopped = Json::parse(run.out());
  CHECK(errors_from(stopped.at("outputs").at("value"), 1 - std::exp(-1.0)) < 5);
  CHECK(result({"resume", run_file, "--rel-error", "0.1"}).at("samples") >= stopped.at("samples"));
}

}  // namespace
}  // namespace dicemill
