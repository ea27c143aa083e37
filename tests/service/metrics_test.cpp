#include "cli/metrics/exposition.hpp"
#include "tests/cli/workspace.hpp"

namespace dicemill {
namespace {

TEST_CASE("a name cannot end its label, or start a line of metrics") {
  Exposition exposition;
  exposition.take(
      wire::Snapshot{.workers = {{.name = "a\"} 1\ndicemill_up 0 \\ \xff", .version = "0.2.0"}}});
  CHECK(contains(exposition.text(),
                 "\n"
                 R"(dicemill_worker_info{worker="a\"} 1\\x0adicemill_up 0 \\ )"
                 "\uFFFD"
                 R"(",version="0.2.0"} 1)"
                 "\n"));
  CHECK(contains(exposition.text(), "\ndicemill_up 1\n"));
}

TEST_CASE("a farm that is out of reach has no stale figures, and keeps its counts of events") {
  Exposition exposition;
  exposition.take(wire::Snapshot{.workers = {{.name = "ada"}}});
  exposition.take(wire::Event{.event = "crash"});
  exposition.lose_farm();
  CHECK(contains(exposition.text(), "\ndicemill_up 0\n"));
  CHECK(contains(exposition.text(), "\ndicemill_events_total{event=\"crash\"} 1\n"));
  CHECK(!contains(exposition.text(), "ada"));
}

}  // namespace
}  // namespace dicemill
