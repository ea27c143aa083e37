#include "broker/scheduler/state/backlog.hpp"

#include <doctest/doctest.h>

namespace dicemill {

TEST_CASE("a small range does not break a large one's alignment") {
  Backlog backlog(1000, {});
  CHECK(backlog.take(1) == Range{0, 1});
  CHECK(backlog.take(256) == Range{256, 512});
  CHECK(backlog.take(4) == Range{4, 8});
  CHECK(backlog.take(512) == Range{512, 1000});
  CHECK(backlog.take(512) == Range{128, 256});
}

TEST_CASE("a range that comes back goes out first, cut to the taker's size") {
  Backlog backlog(1024, {});
  backlog.take(64);
  backlog.give_back(backlog.take(64));
  CHECK(backlog.take(16) == Range{64, 80});
  CHECK(backlog.take(512) == Range{80, 96});
}

TEST_CASE("the largest batch does not overflow") {
  Backlog backlog(UINT64_MAX, {{0, 5}});
  backlog.give_back_in_parts(backlog.take(UINT64_MAX));
  std::uint64_t items = 0;
  while (backlog.size() > 0) items += backlog.take(UINT64_MAX).size();
  CHECK(items == UINT64_MAX - 5);
}

}  // namespace dicemill
