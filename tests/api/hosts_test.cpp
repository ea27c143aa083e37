#include <doctest/doctest.h>

#include <dicemill/dicemill.hpp>

#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {

TEST_CASE("the load vector has a machine once, with all its workers") {
  const TestBroker broker;
  const TestWorker ada(broker, "ada");
  const TestWorker bob(broker, "bob");
  std::vector<HostInfo> machines;
  REQUIRE(eventually([&] {
    machines = hosts({.farm = broker.token("watch")});
    return machines.at(0).cores > 0;
  }));
  CHECK(machines.size() == 1);
  CHECK(machines[0].workers == std::vector<std::string>{"ada", "bob"});
  CHECK(machines[0].memory_available > 0);
  CHECK_THROWS_WITH(hosts({.farm = ""}), doctest::Contains("no farm is given"));
}

}  // namespace dicemill
