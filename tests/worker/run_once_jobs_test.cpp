#include "worker/run_once_jobs.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// On one thread: lease 1 has the items "a" to "c", of which "b" runs, and lease 2 waits.
struct TwoLeases {
  TwoLeases() {
    jobs.lend("cpu", 1);
    jobs.load(order);
    local = only<wire::LoadJob>(jobs.take_orders()).job;
    jobs.hear_executor(wire::JobLoaded{local, "cpu"});
    only<wire::JobLoaded>(jobs.take_reports());
    jobs.hear_broker(wire::Lease{5, 1, 1, "cpu", {0, 3}, {"a", "b", "c"}}, now);
    jobs.hear_broker(wire::Lease{5, 1, 2, "cpu", {3, 4}, {"d"}}, now);
    jobs.advance(now);
    running = only<wire::Lease>(jobs.take_orders());
    end_item();
    running = only<wire::Lease>(jobs.take_orders());
    CHECK(running.inputs == std::vector<std::string>{"b"});
  }

  template <typename Body>
  static Body only(const std::vector<wire::Message>& messages) {
    REQUIRE(messages.size() == 1);
    return std::get<Body>(messages.front());
  }
  void end_item() {
    jobs.hear_executor(wire::LeaseDone{local, running.lease, "cpu", running.inputs.at(0)});
    jobs.advance(now);
  }
  void check_rest_went_back() {
    const auto reports = jobs.take_reports();
    REQUIRE(reports.size() == 2);
    CHECK(std::get<wire::LeaseShortened>(reports[0]).range.end == 2);
    CHECK(std::get<wire::LeaseReturned>(reports[1]).lease == 2);
    end_item();
    CHECK(only<wire::LeaseDone>(jobs.take_reports()).result == "ab");
    CHECK(jobs.take_orders().empty());
  }

  RunOnceJobs jobs;
  wire::LoadJob order{.job = 5, .device = "cpu", .per_core = true, .once = true, .key = 77};
  wire::JobId local = 0;
  wire::Lease running;
  TimePoint now = TimePoint() + 1h;
};

TEST_CASE_FIXTURE(TwoLeases, "items that have not begun go back at once when a device pauses") {
  jobs.lend("cpu", 0);
  jobs.advance(now);
  check_rest_went_back();
}

TEST_CASE_FIXTURE(TwoLeases, "they go back too if the item ahead of them is slow") {
  CHECK(jobs.deadline() < now + 1s);
  jobs.advance(now += 1s);
  check_rest_went_back();
}

TEST_CASE_FIXTURE(TwoLeases, "an executor's death costs only the item that ran") {
  jobs.hear_executor(wire::LeaseCrashed{local, running.lease, "cpu", "killed"});
  jobs.advance(now);
  const auto crash = std::get<wire::LeaseCrashed>(jobs.take_reports().at(1));
  CHECK(crash.items_done == 1);
  CHECK(crash.result == "a");
  CHECK(only<wire::Lease>(jobs.take_orders()).inputs.at(0) == "d");
}

TEST_CASE_FIXTURE(TwoLeases, "a result is handed in again in each session, until it is released") {
  jobs.end_session(now);
  end_item();
  CHECK(jobs.take_orders().empty());
  for (const wire::JobId number : {8, 9}) {
    jobs.hear_broker(wire::AskClaims{number, 77, 1}, now);
    const auto reports = jobs.take_reports();
    CHECK(std::get<wire::Claims>(reports.at(0)).claims.at(0).range.end == 2);
    CHECK(std::get<wire::LeaseDone>(reports.at(1)).job == number);
  }
  jobs.hear_broker(wire::Release{9, {1}}, now);
  jobs.hear_broker(wire::AskClaims{9, 77, 2}, now);
  CHECK(only<wire::Claims>(jobs.take_reports()).claims.empty());
}

TEST_CASE_FIXTURE(TwoLeases, "a job that no broker asks about ends after an hour") {
  jobs.end_session(now);
  jobs.advance(now + 59min);
  CHECK_FALSE(jobs.empty());
  jobs.advance(now + 1h);
  CHECK(only<wire::CloseJob>(jobs.take_orders()).job == local);
}

TEST_CASE_FIXTURE(TwoLeases, "a job that is resumed with other files is loaded anew") {
  jobs.load(order);
  CHECK(jobs.take_orders().empty());
  order.files.push_back({"script", std::string(64, 'f')});
  jobs.load(order);
  CHECK(only<wire::LoadJob>(jobs.take_orders()).job != local);
}

TEST_CASE_FIXTURE(TwoLeases,
                  "quick items go in bundles, whose rest goes back once it cannot begin") {
  jobs.lend("cpu", 3);
  jobs.hear_broker(wire::Lease{5, 1, 3, "cpu", {100, 200}}, now);
  jobs.advance(now);
  const auto first = std::get<wire::Lease>(jobs.take_orders().back());
  CHECK(first.range.size() == 1);
  jobs.hear_executor(wire::LeaseDone{local, first.lease, "cpu", "", 0.0009});
  jobs.advance(now);
  const auto bundle = only<wire::Lease>(jobs.take_orders());
  CHECK(bundle.range.size() == 11);

  const auto new_end = [&] {
    std::uint64_t end = 0;
    for (const auto& report : jobs.take_reports()) {
      const auto* shortened = std::get_if<wire::LeaseShortened>(&report);
      if (shortened != nullptr && shortened->lease == 3) end = shortened->range.end;
    }
    return end;
  };
  jobs.lend("cpu", 0);
  jobs.advance(now);
  CHECK(new_end() == 0);
  jobs.hear_executor(wire::LeaseDone{local, bundle.lease, "cpu", "", 0.0009});
  CHECK(ticks_of(jobs.deadline()) == bundle.begin_by);
  jobs.advance(jobs.deadline());
  CHECK(new_end() == 103);
}

}  // namespace
}  // namespace dicemill
