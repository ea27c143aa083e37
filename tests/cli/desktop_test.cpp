#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

bool worker_shows(const TestBroker& broker, const std::string& state) {
  return eventually([&] {
    const Json workers = Json::parse(broker.status()).at("workers");
    return workers.size() == 1 && workers[0].at("state") == state;
  });
}

TEST_CASE("the owner's pause needs no token, outlasts the worker, and cannot be lifted from afar") {
  const Workspace here;
  const TestBroker broker;
  const Words folder = {"--owner-dir", here.path() / "owner"};
  const Words flags = folder + Words{"--device", "cpu"};
  const Words farm = {"--farm", broker.token("submit")};
  {
    TestWorker worker(broker, "ada", flags);
    CHECK(contains(here.run(Words{"pause", "--for", "2h"} + folder).out, "is paused until"));
    CHECK(worker_shows(broker, "paused"));
    worker.process().signal(SIGTERM);
    CHECK(worker.finish().succeeded());
  }
  const TestWorker worker(broker, "ada", flags);
  CHECK(worker_shows(broker, "paused"));
  CHECK(contains(here.run(Words{"status"} + farm).out, "paused by its owner until"));
  CHECK(contains(here.complaint(Words{"unpause", "ada"} + farm, 1), "its owner"));
  CHECK(here.run(Words{"unpause"} + folder).exit.succeeded());
  CHECK(worker_shows(broker, "idle"));

  CHECK(here.run({"pause"}).exit.succeeded());  // the usual folder counts too
  CHECK(worker_shows(broker, "paused"));
  CHECK(here.run({"unpause"}).exit.succeeded());

  CHECK(here.run(Words{"drain", "ada"} + farm).out == "draining ada\n");
  CHECK(worker_shows(broker, "draining"));
  CHECK(contains(here.complaint(Words{"pause", "adda"} + farm, 1), "'ada'"));
  CHECK(contains(here.complaint(Words{"cancel", "slab"} + farm, 1), "no job"));
  CHECK(contains(here.complaint(Words{"pause"} + farm, 2), "name the worker"));
  CHECK(contains(here.complaint({"pause", "ada", "--farm", broker.token("worker")}, 2), "submit"));
  CHECK(contains(here.complaint({"pause", "--for", "soon"}, 2), "not a duration"));
}

TEST_CASE("a worker gives way to a real load") {
  const TestBroker broker;
  Background worker({"worker", "--farm", broker.token("worker"), "--device", "cpu", "--threads",
                     "4096", "--ignore", "input,battery,memory"});
  worker.await("joined the farm");
  const Child owner({.arguments = {"sh", "-c", "while :; do :; done"}});
  worker.await("its owner uses");
  CHECK(
      eventually([&] { return Json::parse(broker.status())["workers"][0]["foreign_load"] > 0.3; }));
}

TEST_CASE("a config file gives what the flags do not") {
  const Workspace here;
  const TestBroker broker;
  here.write("worker.token", broker.token("worker"));
  here.write(
      "worker.toml",
      "\xef\xbb\xbf# mine\r\nfarm = '@worker.token'\r\nname = 'bob'\r\ntag = ['big', 'lab']\r\n"
      "device = 'cpu'\r\nthreads = 3\r\ndedicated = true\r\nretake_after = '8s'\r\n");
  Background worker({"worker", "--config", here.path() / "worker.toml", "--name", "ada"});
  REQUIRE(worker_shows(broker, "idle"));
  const Json shown = Json::parse(broker.status())["workers"][0];
  CHECK(shown["name"] == "ada");
  CHECK(shown["dedicated"] == true);
  CHECK(shown["devices"][0]["threads_lent"] == 3);
  CHECK(shown["devices"][0]["tags"].back() == "lab");
}

TEST_CASE("a mistake in a config file is named with its line") {
  const Workspace here;
  const std::pair<const char*, const char*> mistakes[] = {
      {"thread = 2", "thread is not a setting; did you mean 'threads'?"},
      {"threads = 0", "--threads must be from 1"},
      {"hours = '7pm-7am'", "--hours: '7pm-7am' is not a span"},
      {"ignore = ['cpu']", "--ignore takes load"},
      {"dedicated = 'yes'", "dedicated must be true or false"},
      {"[worker]", "worker is a table"}};
  for (const auto& [line, message] : mistakes) {
    here.write("w.toml", std::string("name = 'ada'\n") + line);
    const std::string said = here.complaint({"worker", "--config", "w.toml"}, 2);
    CHECK_MESSAGE(contains(said, std::string("w.toml:2: ") + message), said);
  }
  CHECK(contains(here.complaint({"worker", "--config", "none.toml"}, 2), "cannot read none.toml"));
}

}  // namespace
}  // namespace dicemill
