#pragma once

// The tasks that Dicemill and the libzmq floor both run, and how they are timed. mpi_farm.c and
// peer_tasks.py follow the same plan.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/peers/spin.h"

namespace dicemill::peers {

using Timer = std::chrono::steady_clock;

constexpr int worker_count = 2;
constexpr double warm_up_seconds = 0.1;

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

/// The answers that arrived together: how many, and the sum of their numbers.
struct Answers {
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
};

/// A stream of equal tasks, with a fixed number of batches under way.
struct Stream {
  std::uint32_t batch_size = 1;
  std::uint32_t batches = 1;
  std::int64_t spin_nanoseconds = 0;
};

constexpr std::array<Stream, 4> noop_streams = {{{1, 2048}, {256, 256}, {2048, 32}, {16384, 4}}};
constexpr Stream spin_stream = {16, 16, 1'000'000};

/// Calls `step` again and again for this long, and returns the median time of a call. A fifth as
/// long is spent on a warm-up first.
template <typename Step>
double median_seconds(const Step& step, double duration = 1.5) {
  for (const auto start = Timer::now(); seconds_since(start) < duration / 5;) step();
  std::vector<double> times;
  for (const auto start = Timer::now(); seconds_since(start) < duration;) {
    const auto before = Timer::now();
    step();
    times.push_back(seconds_since(before));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// Times one stream, given a pointer to a farm that has `void submit(const std::vector<Task>&)` and
/// `Answers next_answers()`.
template <typename FarmPointer>
class TaskTimer {
 public:
  /// Waits for a first answer, so that the farm's start is not timed.
  TaskTimer(FarmPointer farm, const Stream& stream)
      : farm_(std::move(farm)),
        batch_(stream.batch_size, {.spin_nanoseconds = stream.spin_nanoseconds}),
        window_(std::uint64_t{stream.batch_size} * stream.batches) {
    round_trip();
  }

  void round_trip() {
    submit();
    drain();
  }

  double tasks_per_second(double duration) {
    run_for(warm_up_seconds);
    return run_for(duration);
  }

 private:
  /// Returns the tasks per second, from the first submission to the last answer.
  double run_for(double duration) {
    const auto start = Timer::now();
    const std::uint64_t first = submitted_;
    while (seconds_since(start) < duration) {
      while (submitted_ - answered_ + batch_.size() <= window_) submit();
      collect();
    }
    drain();
    return static_cast<double>(submitted_ - first) / seconds_since(start);
  }

  void submit() {
    for (Task& task : batch_) {
      task.number = ++submitted_;
      owed_ += task.number;
    }
    farm_->submit(batch_);
  }

  void collect() {
    const Answers answers = farm_->next_answers();
    answered_ += answers.count;
    owed_ -= answers.sum;
  }

  void drain() {
    while (answered_ < submitted_) collect();
    if (owed_ != 0) throw std::runtime_error("the answers do not match the tasks");
  }

  FarmPointer farm_;
  std::vector<Task> batch_;
  /// The most tasks that may be under way.
  std::uint64_t window_;
  std::uint64_t submitted_ = 0;
  std::uint64_t answered_ = 0;
  /// The sum of the numbers of the tasks that are under way.
  std::uint64_t owed_ = 0;
};

/// Measures every case, and returns the figures as a JSON object. `open(stream)` returns a pointer
/// to a new farm, so that no case is affected by what a scheduler learned in the one before.
template <typename Open>
std::string measure_tasks(const Open& open) {
  const auto timer_for = [&](const Stream& stream) { return TaskTimer(open(stream), stream); };
  const auto round_trip = [&] {
    TaskTimer timer = timer_for({});
    return median_seconds([&] { timer.round_trip(); }, 0.3);
  };
  std::string json = fmt::format(R"({{"microseconds": {:.2f})", round_trip() * 1e6);
  for (const Stream& stream : noop_streams) {
    json += fmt::format(R"(, "batches_of_{}": {:.0f})", stream.batch_size,
                        timer_for(stream).tasks_per_second(0.3));
  }
  const double spins = timer_for(spin_stream).tasks_per_second(0.7);
  return json + fmt::format(R"(, "efficiency": {:.4f}}})", spins * 1e-3 / worker_count);
}

}  // namespace dicemill::peers
