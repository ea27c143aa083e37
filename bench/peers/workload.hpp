#pragma once

// What the peers that are written in C++ share: the tasks, and how they are timed.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/peers/spin.h"

namespace dicemill::peers {

using Timer = std::chrono::steady_clock;

constexpr double warm_up_seconds = 0.3;
constexpr double measured_seconds = 1.5;
constexpr int worker_count = 2;

inline double seconds_since(Timer::time_point start) {
  return std::chrono::duration<double>(Timer::now() - start).count();
}

struct Task {
  std::uint64_t number = 0;
  std::int64_t spin_nanoseconds = 0;
};

/// Spins for the task's time on a CPU, and answers with its number.
inline std::uint64_t perform(const Task& task) {
  spin_for(task.spin_nanoseconds);
  return task.number;
}

/// Calls `step` again and again, and returns the median of its seconds after the warm-up.
template <typename Step>
double median_seconds(const Step& step) {
  for (const auto start = Timer::now(); seconds_since(start) < warm_up_seconds;) step();
  std::vector<double> times;
  for (const auto start = Timer::now(); seconds_since(start) < measured_seconds;) {
    const auto before = Timer::now();
    step();
    times.push_back(seconds_since(before));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Times tasks on a farm that has `void submit(Task)` and `std::uint64_t next_answer()`.
template <typename Farm>
class TaskTimer {
 public:
  explicit TaskTimer(Farm& farm) : farm_(farm) {}

  /// Runs a case with up to `window` tasks under way, and returns its figure as JSON.
  std::string measure(const std::string& name, std::uint64_t window) {
    if (name == "noop") return fmt::format(R"({{"tasks_per_second": {:.0f}}})", rate(0, window));
    if (name == "spin") {
      return fmt::format(R"({{"efficiency": {:.4f}}})",
                         rate(1'000'000, window) * 1e-3 / worker_count);
    }
    const double seconds = median_seconds([&] {
      submit(0);
      drain();
    });
    return fmt::format(R"({{"microseconds": {:.2f}}})", seconds * 1e6);
  }

 private:
  /// From the first task's start to the last one's answer.
  double rate(std::int64_t spin_nanoseconds, std::uint64_t window) {
    const auto stream = [&](double seconds) {
      const auto start = Timer::now();
      const std::uint64_t first = submitted_;
      while (seconds_since(start) < seconds) {
        while (submitted_ - answered_ < window) submit(spin_nanoseconds);
        collect();
      }
      drain();
      return static_cast<double>(submitted_ - first) / seconds_since(start);
    };
    stream(warm_up_seconds);
    return stream(measured_seconds);
  }

  void submit(std::int64_t spin_nanoseconds) {
    farm_.submit(Task{++submitted_, spin_nanoseconds});
    owed_ += submitted_;
  }

  void collect() {
    owed_ -= farm_.next_answer();
    ++answered_;
  }

  void drain() {
    while (answered_ < submitted_) collect();
    if (owed_ != 0) throw std::runtime_error("the answers do not match the tasks");
  }

  Farm& farm_;
  std::uint64_t submitted_ = 0;
  std::uint64_t answered_ = 0;
  /// The sum of the numbers of the tasks that are under way.
  std::uint64_t owed_ = 0;
};

inline bool is_task_case(const std::string& name) {
  return name == "noop" || name == "roundtrip" || name == "spin";
}

}  // namespace dicemill::peers
