#include "worker/tenure.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint birth = TimePoint() + 100h;

TEST_CASE("without limits a worker stays") {
  Tenure tenure({}, birth);
  tenure.observe(false, birth);
  CHECK(tenure.idle_end() == TimePoint::max());
  CHECK(tenure.drain_start() == TimePoint::max());
  CHECK(tenure.drain_end(birth + 1h) == birth + 1h + 30s);
}

TEST_CASE("idle time counts from the end of the last job, and not in a suspension") {
  Tenure tenure({.idle = 10min}, birth);
  tenure.observe(false, birth);
  tenure.observe(false, birth + 9min);
  CHECK(tenure.idle_end() == birth + 10min);
  tenure.observe(true, birth + 9min);
  CHECK(tenure.idle_end() == TimePoint::max());
  tenure.observe(false, birth + 1h);
  tenure.count_suspension(8h);
  CHECK(tenure.idle_end() == birth + 70min);
}

TEST_CASE("every drain ends within the lifetime, which a suspension uses up") {
  Tenure tenure({.lifetime = 8h}, birth);
  CHECK(tenure.drain_start() == birth + 8h - 37s);
  CHECK(tenure.drain_end(birth + 8h - 10s) == birth + 8h - 7s);
  tenure.count_suspension(3h);
  CHECK(tenure.drain_start() == birth + 5h - 37s);

  CHECK(Tenure({.lifetime = 10s}, birth).drain_start() == birth + 6500ms);
}

}  // namespace
}  // namespace dicemill
