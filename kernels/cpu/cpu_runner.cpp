#include "kernels/cpu/cpu_runner.hpp"

#include <malloc.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <mutex>
#include <thread>

#include "common/base/clock.hpp"
#include "kernels/cpu/evaluator.hpp"
#include "kernels/cpu/lanes_choice.hpp"

namespace dicemill {
namespace {

/// Threads take this much work at a time: short enough to end together, long enough to cost
/// nothing.
constexpr double chunk_seconds = 2e-4;
/// A model this slow gains nothing from blocks.
constexpr double slow_sample_seconds = 1e-4;
/// A block that takes longer than this is run again a sample at a time.
constexpr double block_patience_seconds = 1;
/// Across lanes they take more, since lanes stand idle at the end of each strip.
constexpr double strip_seconds = 0.02;
constexpr std::uint64_t shortest_strip = 256;
constexpr std::uint64_t fewest_for_lanes = 8;
/// What the main thread has, so that a model's local arrays fit on every thread alike.
constexpr std::size_t stack_bytes = 8 << 20;

class CpuRunner final : public Runner {
 public:
  CpuRunner(const Shape& shape, const fs::path& code, const fs::path& data, unsigned threads)
      : shape_(shape),
        object_(code),
        data_(read_file(data)),
        parallelism_(tbb::global_control::max_allowed_parallelism, threads),
        stack_size_(tbb::global_control::thread_stack_size, stack_bytes),
        arena_(static_cast<int>(threads)) {
    for (unsigned i = 0; i < threads; ++i) {
      evaluators_.emplace_back(object_, shape, reinterpret_cast<const double*>(data_.data()));
    }
  }

  void set_batch(std::string_view payload) override {
    round_ = decode_round(payload, shape_);
    strands_ = StrandIndex(round_.strands);
    for (Evaluator& evaluator : evaluators_) evaluator.set_round(round_);
  }

  Outcome run(Range range) override {
    was_damaged_ = false;
    const Reply reply =
        may_use_lanes(range) && choice_.is_trial_due()
            ? run_trial(range)
            : run_at(range, choice_.prefers_lanes() ? pace_for(range) : scalar_pace());
    choice_.note_work(sample_seconds_ * static_cast<double>(range.size()));
    return {encode(reply), was_damaged_ || has_crashed(reply)};
  }

 private:
  static bool has_crashed(const Reply& reply) {
    return reply.fault && reply.fault->cause.kind == DM_CRASH;
  }

  [[nodiscard]] double patience() const {
    return std::min(shape_.timeout_seconds, block_patience_seconds);
  }

  [[nodiscard]] bool may_use_lanes(Range range) const {
    return object_.evaluate_strip != nullptr &&
           range.size() >= fewest_for_lanes * evaluators_.size();
  }

  [[nodiscard]] Pace scalar_pace() const {
    return sample_seconds_ > slow_sample_seconds ? Pace::by_sample : Pace::by_block;
  }

  [[nodiscard]] Pace pace_for(Range range) const {
    const auto at_once = std::min<std::uint64_t>(range.size() / evaluators_.size(), DM_LANES);
    const bool ends_in_time = sample_seconds_ * static_cast<double>(at_once) < patience() / 2;
    return may_use_lanes(range) && ends_in_time ? Pace::across_lanes : scalar_pace();
  }

  /// Runs a few samples without lanes and the rest with them, to learn which is quicker.
  Reply run_trial(Range range) {
    const std::uint64_t split =
        range.begin + std::max<std::uint64_t>(range.size() / 64, evaluators_.size());
    Reply reply = run_at({range.begin, split}, scalar_pace());
    if (reply.fault) return reply;
    const double without_lanes = sample_seconds_;
    const Range rest{split, range.end};
    // All of the time counts, also if lanes fail where the samples alone do not.
    const TimePoint start = Clock::now();
    Reply more = run_at(rest, pace_for(range));
    if (more.fault) return more;
    const double thread_seconds =
        in_seconds(Clock::now() - start) * static_cast<double>(evaluators_.size());
    choice_.note_trial(thread_seconds / static_cast<double>(rest.size()), without_lanes,
                       rest.size());
    merge_sums(reply.sums, more.sums);
    reply.values.insert(reply.values.end(), more.values.begin(), more.values.end());
    return reply;
  }

  Reply run_at(Range range, Pace pace) {
    Reply reply = attempt(range, pace);
    if (!reply.fault || pace == Pace::by_sample) return reply;
    was_damaged_ |= has_crashed(reply) && !is_failed_assert(reply.fault->cause);
    if (pace == Pace::across_lanes) choice_.note_failure();
    return attempt(range, Pace::by_sample);
  }

  /// What the threads share while they work through one range.
  struct Attempt {
    Range range;
    Pace pace;
    std::atomic<std::uint64_t> next;
    std::mutex fault_lock;
    Reply reply;
  };

  Reply attempt(Range range, Pace pace) {
    Attempt attempt{.range = range, .pace = pace, .next = range.begin};
    if (round_.wants_values) attempt.reply.values.resize(range.size() * shape_.outputs);

    const std::size_t threads = std::min<std::uint64_t>(evaluators_.size(), range.size());
    const auto start = Clock::now();
    on_threads(threads, [&](std::size_t thread) { work(attempt, evaluators_[thread]); });
    const double took = in_seconds(Clock::now() - start);

    for (Evaluator& evaluator : evaluators_) merge_sums(attempt.reply.sums, evaluator.take_sums());
    if (attempt.reply.fault) return {.fault = attempt.reply.fault};
    if (round_.wants_values) attempt.reply.sums.clear();
    sample_seconds_ = took * static_cast<double>(threads) / static_cast<double>(range.size());
    return std::move(attempt.reply);
  }

  void on_threads(std::size_t count, const auto& task) {
#ifdef __SANITIZE_THREAD__
    // ThreadSanitizer cannot see how oneTBB hands work over, and would take all of it for races.
    std::deque<std::jthread> others;
    for (std::size_t thread = 1; thread < count; ++thread) others.emplace_back(task, thread);
    task(0);
#else
    arena_.execute([&] { tbb::parallel_for(std::size_t{0}, count, task); });
#endif
  }

  [[nodiscard]] std::uint64_t samples_in(double seconds) const {
    return std::bit_floor(static_cast<std::uint64_t>(std::max(seconds / sample_seconds_, 1.0)));
  }

  Range take_chunk(Attempt& attempt) const {
    std::uint64_t size = samples_in(chunk_seconds);
    const Range whole = attempt.range;
    if (attempt.pace == Pace::across_lanes) {
      // Strips get shorter towards the range's end, so that the threads end together.
      const std::uint64_t threads = evaluators_.size();
      const std::uint64_t left = whole.end - std::min(attempt.next.load(), whole.end);
      const std::uint64_t share =
          threads == 1 ? longest_strip : std::max(std::bit_floor(left / threads), shortest_strip);
      const std::uint64_t in_time =
          std::max<std::uint64_t>(samples_in(std::min(strip_seconds, patience() / 8)), DM_LANES);
      size = std::min({longest_strip, share, in_time, whole.size() / threads + 1});
    }
    const std::uint64_t begin = std::min(attempt.next.fetch_add(size), whole.end);
    return {begin, std::min(begin + size, whole.end)};
  }

  void work(Attempt& attempt, Evaluator& evaluator) const {
    const Guard guard(attempt.pace == Pace::by_sample ? shape_.timeout_seconds : patience());
    const Range whole = attempt.range;
    for (Range rest; (rest = take_chunk(attempt)).size() > 0;) {
      while (rest.size() > 0) {
        const StrandPiece piece = strands_.first_piece(rest);
        double* values = round_.wants_values
                             ? &attempt.reply.values[(rest.begin - whole.begin) * shape_.outputs]
                             : nullptr;
        if (const auto fault = evaluator.run(guard, piece, attempt.pace, values)) {
          attempt.next = whole.end;
          const std::lock_guard lock(attempt.fault_lock);
          auto& first = attempt.reply.fault;
          if (!first || fault->item < first->item) first = fault;
          return;
        }
        rest.begin += piece.samples;
      }
    }
  }

  Shape shape_;
  ModelObject object_;
  std::string data_;
  tbb::global_control parallelism_;
  tbb::global_control stack_size_;
  tbb::task_arena arena_;
  std::deque<Evaluator> evaluators_;

  Round round_;
  StrandIndex strands_;
  /// On one thread, in the last range. Until we know, a sample may take any time.
  double sample_seconds_ = 1;
  LanesChoice choice_;
  /// By a crash in this range.
  bool was_damaged_ = false;
};

}  // namespace

std::unique_ptr<Runner> load_cpu_runner(const Shape& shape, const fs::path& code,
                                        const fs::path& data, unsigned threads) {
  // Or each round would map its megabytes anew, which takes a tenth of a small job's time. Only
  // executors come here, so no user's process is changed.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  return std::make_unique<CpuRunner>(shape, code, data, threads);
}

}  // namespace dicemill
