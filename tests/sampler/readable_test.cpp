#include "common/base/readable.hpp"

#include <doctest/doctest.h>

namespace dicemill {

TEST_CASE("an estimate shows two digits of its error") {
  CHECK(readable({0.0973912, 2.96e-5}) == "0.097391 ± 0.000030");
  CHECK(readable({-5.84167, 0.000996}) == "-5.8417 ± 0.0010");
  CHECK(readable({1000000000.5, 0.017}) == "1000000000.500 ± 0.017");
  CHECK(readable({1.25466e-8, 2.1e-11}) == "(1.2547 ± 0.0021)e-8");
  CHECK(readable({223031269.5, 270}) == "(2.2303127 ± 0.0000027)e8");
  CHECK(readable({5e-201, 4.6e-204}) == "(5.0000 ± 0.0046)e-201");
  CHECK(readable({0, 0.25}) == "0.00 ± 0.25");
  CHECK(readable({0.1, 0}) == "0.1 ± 0");
  CHECK(readable({0, std::nullopt}) == "0 ± unknown");
}

TEST_CASE("counts and times are rounded for reading") {
  CHECK(readable_count(950) == "950");
  CHECK(readable_count(999'900) == "1M");
  CHECK(readable_count(5.25e9) == "5.25G");
  CHECK(readable_seconds(0.414) == "0.41 s");
  CHECK(readable_seconds(200) == "3 min 20 s");
  CHECK(readable_seconds(18120) == "5 h 2 min");
}

}  // namespace dicemill
