#include "sampler/audit/audit_queue.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// A queue in which two devices have had their first checks.
struct KnownPair {
  KnownPair() {
    queue.begin_round(1, "round");
    for (const char* worker : {"ada", "bob"}) {
      queue.add(result(worker, {0, 1}, "a"), start);
      const auto check = queue.take(0);
      REQUIRE(check);
      CHECK(check->need == Check::Need::first);
    }
  }

  static RangeResult result(const char* worker, Range range, const char* reply, bool audit = false,
                            bool twin = false) {
    return {1, 1, range, reply, worker, "cpu", 0.005, audit, twin};
  }

  AuditQueue queue;
  TimePoint start = Clock::now();
};

TEST_CASE_FIXTURE(KnownPair, "twins that agree leave nothing to check") {
  queue.add(result("ada", {8, 16}, "a", true, true), start);
  queue.add_repeat(result("bob", {8, 16}, "a"));
  queue.give_up_twins(start + 1s);
  CHECK_FALSE(queue.take(1));
}

TEST_CASE_FIXTURE(KnownPair, "twins that differ are a dispute, even after their round") {
  queue.add(result("ada", {8, 16}, "a", false, true), start);
  queue.begin_round(2, "next");
  queue.add_repeat(result("bob", {8, 16}, "b"));
  CHECK(queue.has_dispute());
  const Check check = queue.take(0).value();
  CHECK(*check.round == "round");
  CHECK(check.range == Range{8, 16});
  CHECK(check.answers.size() == 2);
}

TEST_CASE_FIXTURE(KnownPair, "an audit whose twin is overdue is checked if there is time") {
  queue.add(result("ada", {8, 16}, "a", true, true), start);
  queue.give_up_twins(start);
  CHECK_FALSE(queue.take(1));
  queue.give_up_twins(start + 1s);
  CHECK_FALSE(queue.take(0.001));
  CHECK(queue.take(1).value().range == Range{8, 16});
}

TEST_CASE_FIXTURE(KnownPair, "devices take turns at this machine's CPU") {
  queue.add(result("ada", {8, 16}, "a", true), start);
  queue.add(result("bob", {16, 24}, "a", true), start);
  CHECK(queue.take(1).value().range.begin == 8);
  queue.add(result("ada", {24, 32}, "a", true), start);
  CHECK(queue.take(1).value().range.begin == 16);
}

TEST_CASE_FIXTURE(KnownPair, "a device that is set aside is not accused again") {
  queue.add(result("ada", {8, 16}, "a", true), start);
  queue.add(result("bob", {16, 24}, "a", false, true), start);
  queue.dismiss({"ada", "cpu"});
  queue.add_repeat(result("ada", {16, 24}, "b"));
  CHECK_FALSE(queue.take(1));
}

TEST_CASE_FIXTURE(KnownPair, "large old rounds are not kept for their twins") {
  queue.add(result("ada", {8, 16}, "a", false, true), start);
  queue.begin_round(2, std::string(std::size_t{65} << 20U, 'x'));
  RangeResult later = result("ada", {8, 16}, "a", false, true);
  later.batch = 2;
  queue.add(later, start);
  queue.begin_round(3, "small");
  queue.add_repeat(result("bob", {8, 16}, "b"));
  CHECK_FALSE(queue.has_dispute());
}

}  // namespace
}  // namespace dicemill
