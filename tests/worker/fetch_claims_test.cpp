#include "worker/files/fetch_claims.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

TEST_CASE("one worker fetches a file, until it is done or stalls") {
  const TemporaryDirectory folder;
  FetchClaims ours(folder.path());
  FetchClaims theirs(folder.path());
  REQUIRE(ours.take("a"));
  REQUIRE(ours.take("b"));
  CHECK_FALSE(theirs.take("a"));
  ours.drop("a");
  CHECK(theirs.take("a"));
  fs::last_write_time(folder.path() / "b",
                      fs::file_time_type::clock::now() - std::chrono::minutes(1));
  CHECK(theirs.take("b"));
}

}  // namespace
}  // namespace dicemill
