#include <sys/stat.h>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

TEST_CASE("rotating a role throws out its holders alone, for good") {
  const Workspace here;
  TestBroker broker;
  const std::string old_token = broker.token("worker");
  const std::string watch_token = broker.token("watch");
  TestWorker worker(broker, "ada");
  Background watch({"watch", "--farm", watch_token});
  watch.await("ada");

  const Finished rotation = here.run({"token", "worker", "--rotate", "--state", broker.state()});
  CHECK(rotation.out == broker.token("worker") + '\n');
  CHECK(broker.token("watch") == watch_token);
  CHECK(worker.finish().status == 2);
  CHECK(contains(worker.err(), "does not accept this token; get a new one"));
  const TestWorker successor(broker, "successor");
  watch.await("successor");

  CHECK(here.run({"token", "watch", "--rotate", "--state", broker.state()}).exit.succeeded());
  CHECK(watch.finish().status == 2);
  broker.kill();
  broker.start();
  CHECK(contains(here.complaint({"status", "--farm", old_token}, 2), "does not accept this token"));
  CHECK(eventually([&] { return contains(broker.status(), "successor"); }));
}

TEST_CASE("a token can name another address of its broker, and a bad one rotates nothing") {
  const Workspace here;
  const TestBroker broker;
  const std::string before = broker.token("watch");
  const Finished renamed =
      here.run({"token", "watch", "--state", broker.state(), "--advertise", "localhost"});
  CHECK(contains(renamed.out, "localhost"));
  CHECK(here.run({"status", "--farm", renamed.out}).exit.succeeded());

  const std::string refusal = here.complaint(
      {"token", "watch", "--state", broker.state(), "--rotate", "--advertise", "0.0.0.0"}, 2);
  CHECK(contains(refusal, "--advertise needs"));
  CHECK(broker.token("watch") == before);
}

TEST_CASE("a sandboxed worker gives a local run's bits on each device") {
  const Workspace here;
  const TestBroker broker;
  const Words job = {"integrate", "exp(x[0])", "--dim",    "1",
                     "--samples", "4096",      "--method", "plain"};
  const Json expected = bits_of(here.result(job + Words{"--device", "cpu"}));
  for (const char* device : {"cpu", "opencl"}) {
    const TestWorker worker(broker, device, {"--device", device, "--threads", "1"});
    CHECK(bits_of(here.result(job + Words{"--farm", broker.token("submit")})) == expected);
  }
}

TEST_CASE("state is private whatever the umask and the folder") {
  const mode_t before = umask(0);
  TestBroker broker;
  broker.kill();
  chmod(broker.state().c_str(), 0755);
  chmod((broker.state() / "secret").c_str(), 0644);
  broker.start();
  const fs::path cache = cache_directory("files").parent_path();
  chmod(cache.c_str(), 0755);
  const TestWorker worker(broker, "ada");
  umask(before);

  const auto is_private = [](const fs::path& path) {
    return (fs::status(path).permissions() & ~fs::perms::owner_all) == fs::perms::none;
  };
  for (const auto& entry : fs::recursive_directory_iterator(broker.state())) {
    CHECK_MESSAGE(is_private(entry), entry.path());
  }
  CHECK(is_private(cache));
}

TEST_CASE("a token that is saved to a file is its owner's alone") {
  const TestBroker broker;
  const TemporaryDirectory folder;
  const Finished made = run_command(
      {.arguments = {"/bin/sh", "-c", R"(umask 022; "$0" token submit --state "$1" >token)",
                     DICEMILL_PROGRAM, broker.state()},
       .directory = folder.path()});
  REQUIRE(made.exit.succeeded());
  CHECK(fs::status(folder.path() / "token").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a bound or a path that makes no sense is bad input") {
  const Workspace here;
  CHECK(contains(here.complaint({"worker", "--memory", "lots"}, 2),
                 "--memory: 'lots' is not a size"));
  CHECK(contains(here.complaint({"worker", "--cache", "2"}, 2), "less than 1M"));
  CHECK(contains(here.complaint({"worker", "--allow-read", "gone"}, 2),
                 "--allow-read gone: No such"));
}

}  // namespace
}  // namespace dicemill
