#include "service/job_queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/readable.hpp"

namespace dicemill {
namespace {

// A job that has had no result for this long may hang, or wait for a device that the farm lacks.
constexpr auto time_to_be_stuck = std::chrono::seconds(5);
constexpr auto silence_to_tell_of = std::chrono::seconds(30);
// Each job is a process, so even those that are stuck have a bound: this many times the usual one.
constexpr std::size_t most_with_stuck = 4;

}  // namespace

void JobQueue::add(std::uint64_t number, const std::string& person) {
  Line& line = lines_[person];
  line.running.erase(number);
  line.waiting.insert(std::ranges::lower_bound(line.waiting, number), number);
}

void JobQueue::remove(std::uint64_t number, const std::string& person) {
  Line& line = lines_[person];
  line.running.erase(number);
  std::erase(line.waiting, number);
  if (line.waiting.empty() && line.running.empty()) lines_.erase(person);
}

bool JobQueue::has_room(const Line& line, TimePoint now) const {
  const auto advancing = std::ranges::count_if(line.running, [&](const auto& entry) {
    return now - entry.second.advanced < time_to_be_stuck;
  });
  return static_cast<std::size_t>(advancing) < at_once_ &&
         line.running.size() < most_with_stuck * at_once_;
}

std::optional<std::uint64_t> JobQueue::take_next(TimePoint now) {
  Line* best = nullptr;
  for (auto& [person, line] : lines_) {
    if (line.waiting.empty() || !has_room(line, now)) continue;
    if (best == nullptr || line.running.size() < best->running.size()) best = &line;
  }
  if (best == nullptr) return std::nullopt;
  const std::uint64_t number = best->waiting.front();
  best->waiting.erase(best->waiting.begin());
  best->running[number] = {now};
  return number;
}

bool JobQueue::note(std::uint64_t number, const std::string& person, const wire::JobStatus& status,
                    TimePoint now) {
  Running& job = lines_.at(person).running.at(number);
  const bool has_advanced =
      status.items_done > 0 && (!job.status || status.items_done != job.status->items_done);
  if (has_advanced) job.advanced = now;
  job.status = status;
  return has_advanced;
}

void JobQueue::describe(std::uint64_t number, wire::KeptJob& job, TimePoint now) const {
  const Line& line = lines_.at(job.person);
  const auto found = line.running.find(number);
  if (found == line.running.end()) {
    const auto ahead = std::ranges::lower_bound(line.waiting, number) - line.waiting.begin();
    job.state = "waiting";
    job.reason = fmt::format(
        "{} has {} running{}", job.person,
        line.running.size() == 1 ? "1 job" : fmt::format("{} jobs", line.running.size()),
        ahead == 0 ? ", and this one is next"
                   : fmt::format(", and {} more before this one", ahead));
    return;
  }
  const auto& [advanced, status] = found->second;
  job.state = "running";
  if (now - advanced >= silence_to_tell_of)
    job.reason = "no result for " + readable_seconds(in_seconds(now - advanced));
  if (!status) return;
  job.outlook = status->outlook;
  // Jobs that share devices take turns many times a second, which is not worth calling a wait.
  if (status->state == "waiting" &&
      (status->items_done == 0 || now - advanced > time_to_be_stuck)) {
    job.state = "waiting";
    job.reason = status->reason;
  }
}

std::size_t JobQueue::count_waiting() const {
  std::size_t count = 0;
  for (const auto& [person, line] : lines_) count += line.waiting.size();
  return count;
}

}  // namespace dicemill
