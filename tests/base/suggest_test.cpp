#include "common/base/suggest.hpp"

#include <doctest/doctest.h>

namespace dicemill {

TEST_CASE("the nearest word is suggested, but no far one") {
  const std::vector<std::string> known = {"rel_error", "abs_error", "samples", "seed",
                                          "dimensions"};
  CHECK(nearest("rel_eror", known) == "rel_error");
  CHECK(nearest("abs-error", known) == "abs_error");
  CHECK(nearest("SAMPLES", known) == "samples");
  CHECK(nearest("sede", known) == "seed");
  CHECK(nearest("dim", known) == "dimensions");
  CHECK(nearest("seed_value", known) == "seed");
  CHECK(nearest("colour", known) == std::nullopt);
  CHECK(nearest("s", known) == std::nullopt);
  CHECK(nearest("", known) == std::nullopt);
  CHECK(nearest("seed", {}) == std::nullopt);
}

}  // namespace dicemill
