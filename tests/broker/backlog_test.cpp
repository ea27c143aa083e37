#include "broker/backlog.hpp"

#include <doctest/doctest.h>

namespace dicemill {

TEST_CASE("a small range does not break a large one's alignment") {
  Backlog backlog(1000, {});
  CHECK(backlog.take(1).range == Range{0, 1});
  CHECK(backlog.take(256).range == Range{256, 512});
  CHECK(backlog.take(4).range == Range{4, 8});
  CHECK(backlog.take(512).range == Range{512, 1000});
  CHECK(backlog.take(512).range == Range{128, 256});
}

TEST_CASE("a range that comes back goes out first, cut to the taker's size") {
  Backlog backlog(1024, {});
  backlog.take(64);
  backlog.give_back(backlog.take(64));
  CHECK(backlog.take(16).range == Range{64, 80});
  CHECK(backlog.take(512).range == Range{80, 96});
}

TEST_CASE("the largest batch does not overflow") {
  Backlog backlog(UINT64_MAX, {{0, 5}});
  CHECK(backlog.suspect(backlog.take(UINT64_MAX)));
  std::uint64_t items = 0;
  while (backlog.size() > 0) items += backlog.take(UINT64_MAX).range.size();
  CHECK(items == UINT64_MAX - 5);
}

}  // namespace dicemill
