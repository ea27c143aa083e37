#include "worker/lifetime.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint birth = TimePoint() + 100h;

TEST_CASE("without limits a worker stays") {
  Lifetime lifetime({}, birth);
  lifetime.observe(false, birth);
  CHECK(lifetime.idle_end() == TimePoint::max());
  CHECK(lifetime.drain_start() == TimePoint::max());
  CHECK(lifetime.drain_end(birth + 1h) == birth + 1h + 30s);
}

TEST_CASE("idle time counts from the end of the last job, and not in a suspension") {
  Lifetime lifetime({.idle = 10min}, birth);
  lifetime.observe(false, birth);
  lifetime.observe(false, birth + 9min);
  CHECK(lifetime.idle_end() == birth + 10min);
  lifetime.observe(true, birth + 9min);
  CHECK(lifetime.idle_end() == TimePoint::max());
  lifetime.observe(false, birth + 1h);
  lifetime.count_suspension(8h);
  CHECK(lifetime.idle_end() == birth + 70min);
}

TEST_CASE("every drain ends within the lifetime, which a suspension uses up") {
  Lifetime lifetime({.lifetime = 8h}, birth);
  CHECK(lifetime.drain_start() == birth + 8h - 37s);
  CHECK(lifetime.drain_end(birth + 8h - 10s) == birth + 8h - 7s);
  lifetime.count_suspension(3h);
  CHECK(lifetime.drain_start() == birth + 5h - 37s);

  CHECK(Lifetime({.lifetime = 10s}, birth).drain_start() == birth + 6500ms);
}

}  // namespace
}  // namespace dicemill
