#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

TEST_CASE("a worker leaves when idle or old, also without a broker, and says why") {
  TestBroker broker;
  const Workspace here;
  const Words worker = {"worker", "--farm", broker.token("worker"), "--device", "cpu"};
  broker.kill();
  here.write("worker.toml", "idle_exit = '100ms'\nlifetime = '8h'\n");
  Background idle(worker + Words{"--config", here.path() / "worker.toml"});
  Background old(worker + Words{"--lifetime", "200ms", "--idle-exit", "1h"});
  CHECK(idle.finish().succeeded());
  CHECK(contains(idle.err(), "no job for 100ms"));
  CHECK(old.finish().succeeded());
  CHECK(contains(old.err(), "--lifetime of 200ms"));
  CHECK(contains(here.complaint(worker + Words{"--lifetime", "0"}, 2), "--lifetime must be"));
}

TEST_CASE("a job keeps a worker that has nothing to compute, until it ends") {
  const TestBroker broker;
  Pipe lines;
  Child map({.arguments = {DICEMILL_PROGRAM, "map", "--farm", broker.token("submit"), "--", "echo"},
             .descriptors = {lines.read_end.get(), -1, -1}});
  write_all(lines.write_end.get(), "one\n");
  REQUIRE(eventually([&] { return Json::parse(broker.status())["jobs"].size() == 1; }));
  const Words flags = {"--device", "cpu", "--threads", "1", "--idle-exit", "2s"};
  TestWorker kept(broker, "ada", flags);
  REQUIRE(eventually([&] { return Json::parse(broker.status())["jobs"][0]["items_done"] == 1; }));

  // The same time passes for a worker of a farm without jobs.
  const TestBroker other;
  Background spare(Words{"worker", "--farm", other.token("worker")} + flags);
  CHECK(spare.finish().succeeded());
  CHECK(!contains(kept.err(), "leaving"));

  lines.write_end = Descriptor();
  CHECK(map.wait().succeeded());
  CHECK(kept.finish().succeeded());
}

}  // namespace
}  // namespace dicemill
