#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/protocol/messages/service.hpp"

namespace dicemill {

/// Decides which jobs have a process, and says why the others wait. Each person has a line of their
/// own, so nobody waits for another's jobs; the broker then shares the devices between people.
class JobQueue {
 public:
  /// So many of a person's jobs run at once. Those that are stuck do not count, up to a point.
  explicit JobQueue(std::size_t at_once) : at_once_(at_once) {}

  /// Also for a job that has run before. Lower numbers go first.
  void add(std::uint64_t number, const std::string& person);
  /// Whether it waits or runs.
  void remove(std::uint64_t number, const std::string& person);
  /// A job that should start now, and from then on counts as running.
  std::optional<std::uint64_t> take_next(TimePoint now);

  /// Takes what the broker says of a running job. Returns whether the job has had a result since
  /// the last such call.
  bool note(std::uint64_t number, const std::string& person, const wire::JobStatus& status,
            TimePoint now);
  /// Fills in the state, the reason and the outlook of a job that it has.
  void describe(std::uint64_t number, wire::KeptJob& job, TimePoint now) const;
  [[nodiscard]] std::size_t count_waiting() const;

 private:
  struct Running {
    /// When it began, or last had a result.
    TimePoint advanced;
    std::optional<wire::JobStatus> status;
  };
  struct Line {
    /// Sorted.
    std::vector<std::uint64_t> waiting;
    std::map<std::uint64_t, Running> running;
  };

  [[nodiscard]] bool has_room(const Line& line, TimePoint now) const;

  std::size_t at_once_;
  std::map<std::string, Line> lines_;
};

}  // namespace dicemill
