#include "common/client/task_batcher.hpp"

#include <doctest/doctest.h>

namespace dicemill {

TEST_CASE("gathered items wait only behind many more, and neither long nor in bulk") {
  const TimePoint start = Clock::now();
  TaskBatcher gathering(1, 2, {}, start);
  gathering.add("first");
  CHECK(gathering.is_due(0, start));
  CHECK(gathering.is_due(8, start));
  CHECK_FALSE(gathering.is_due(9, start));
  CHECK(gathering.is_due(9, start + std::chrono::milliseconds(1)));

  gathering.add("second");
  CHECK(gathering.is_due(16, start));
  CHECK_FALSE(gathering.is_due(1000, start));
  gathering.add(std::string(100'000, 'x'));
  CHECK(gathering.is_due(1000, start));

  const wire::Submit batch = std::move(gathering).finish();
  CHECK(batch.items == 3);
  CHECK(batch.inputs.at(1) == "second");
}

TEST_CASE("items wait longer where work queues in the farm, but not where it only takes long") {
  using namespace std::chrono_literals;
  const TimePoint start = Clock::now();
  const auto patience_after = [&](Duration turnaround, double compute_seconds) {
    QueueGauge gauge;
    gauge.sent(2, start);
    gauge.sent(3, start + 1ms);
    gauge.answered({.batch = 1}, start);
    gauge.answered({.batch = 2, .seconds = compute_seconds}, start + turnaround);
    return in_seconds(TaskBatcher(1, 4, gauge.queueing(), start).deadline() - start);
  };
  CHECK(patience_after(5s, 5) == doctest::Approx(0.001));
  CHECK(patience_after(5040ms, 5) == doctest::Approx(0.01));
  CHECK(patience_after(5s, 0) == doctest::Approx(0.02));
}

}  // namespace dicemill
