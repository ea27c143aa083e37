#include "common/base/range_set.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

namespace dicemill {

TEST_CASE("a range set agrees with one flag per item") {
  std::mt19937 random(1);
  const auto any_range = [&] {
    const std::uint64_t begin = random() % 50;
    return Range{begin, begin + 1 + random() % 14};
  };
  RangeSet set;
  std::vector<int> flags(64);
  for (int turn = 0; turn < 2000; ++turn) {
    const Range change = any_range();
    const bool adding = random() % 2 == 0;
    adding ? set.add(change) : set.remove(change);
    std::fill_n(&flags[change.begin], change.size(), adding ? 1 : 0);

    const Range probe = any_range();
    REQUIRE(set.contains(probe) == (std::count(&flags[probe.begin], &flags[probe.end], 0) == 0));
    REQUIRE(set.size() == std::count(flags.begin(), flags.end(), 1));
    for (const Range range : set.ranges()) REQUIRE(flags[range.end] == 0);
  }
}

}  // namespace dicemill
