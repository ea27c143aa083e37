#include <doctest/doctest.h>

#include "service/job_queue.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

std::vector<std::uint64_t> all_that_start(JobQueue& queue, TimePoint now) {
  std::vector<std::uint64_t> started;
  while (const auto number = queue.take_next(now)) started.push_back(*number);
  return started;
}

TEST_CASE("each person has a line of their own, in which stuck jobs count only up to a point") {
  using Numbers = std::vector<std::uint64_t>;
  JobQueue queue(2);
  TimePoint now = TimePoint() + 1h;
  for (std::uint64_t number = 1; number <= 20; ++number) queue.add(number, "ada");
  queue.add(21, "bob");
  CHECK(all_that_start(queue, now) == Numbers{1, 21, 2});

  now += 1min;
  queue.note(1, "ada", {.items_done = 5}, now);
  CHECK(all_that_start(queue, now) == Numbers{3});
  for (int turn = 0; turn < 10; ++turn) all_that_start(queue, now += 1min);
  CHECK(queue.count_waiting() == 12);

  queue.remove(2, "ada");
  queue.add(1, "ada");
  CHECK(all_that_start(queue, now) == Numbers{1, 9});
}

TEST_CASE("a running job says when it has long had no result") {
  JobQueue queue(1);
  const TimePoint start = TimePoint() + 1h;
  queue.add(1, "ada");
  REQUIRE(queue.take_next(start) == 1);
  const auto reason_after = [&](Duration time, std::uint64_t items_done) {
    queue.note(1, "ada", {.state = "running", .items_done = items_done}, start + time);
    wire::KeptJob job{.person = "ada"};
    queue.describe(1, job, start + time);
    CHECK(job.state == "running");
    return job.reason;
  };
  CHECK(reason_after(10s, 5).empty());
  CHECK(reason_after(20s, 5).empty());
  CHECK(reason_after(55s, 5) == "no result for 45 s");
  CHECK(reason_after(56s, 6).empty());
}

}  // namespace
}  // namespace dicemill
