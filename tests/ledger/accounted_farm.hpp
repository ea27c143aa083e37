#pragma once

#include "tests/broker/scenario.hpp"

namespace dicemill {

/// A farm in simulated time whose job 1 is accounted. Each lease is one item.
class AccountedFarm : public Scenario {
 public:
  void open_accounted(bool per_core = false) {
    say("sam", wire::OpenJob{.job = 1, .name = "job", .accounted = true});
    say("sam", wire::AddVariant{1, {"cpu"}, {}, per_core});
  }
  void submit_items(std::uint64_t items, wire::JobId job = 1) {
    say("sam", wire::Submit{job, ++batches, "payload", items, 1});
  }
  /// Finishes the worker's oldest lease that the test has not seen.
  void finish_next(const PeerId& worker, double seconds) {
    finish(worker, expect<wire::Lease>(worker), seconds);
  }

  /// Ends the job, and gathers all that its submitter was told.
  void close() {
    say("sam", wire::CloseJob{1});
    for (bool is_last = false; !is_last; ++sheets) {
      const auto spent = expect<wire::TimeSpent>("sam");
      spans.insert(spans.end(), spent.spans.begin(), spent.spans.end());
      is_last = spent.last;
    }
  }

  /// The worker's time is of these kinds, and of no other.
  void check_time(const std::string& worker, const std::map<TimeKind, double>& expected) const {
    for (const TimeKindText& kind : time_kinds) {
      double seconds = 0;
      for (const wire::TimeSpan& span : spans) {
        if (span.worker == worker) seconds += span.seconds.at(static_cast<std::size_t>(kind.kind));
      }
      INFO(worker, ": ", kind.name);
      CHECK(seconds == doctest::Approx(expected.contains(kind.kind) ? expected.at(kind.kind) : 0));
    }
  }
  /// By batch.
  [[nodiscard]] std::map<wire::BatchId, std::string> holders_up() const {
    std::map<wire::BatchId, std::string> workers;
    for (const wire::TimeSpan& span : spans) {
      if (span.held_up) workers[span.batch] += span.worker;
    }
    return workers;
  }

  std::vector<wire::TimeSpan> spans;
  std::size_t sheets = 0;
};

}  // namespace dicemill
