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

namespace dicemill {
namespace {

/// Threads take this much work at a time: short enough to end together, long enough to cost
/// nothing.
constexpr double chunk_seconds = 2e-4;
/// A model this slow gains nothing from blocks.
constexpr double slow_sample_seconds = 1e-4;
/// A block that takes longer than this is run again a sample at a time.
constexpr double block_patience_seconds = 1;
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
    const bool is_slow = sample_seconds_ > slow_sample_seconds;
    Reply reply = attempt(range, is_slow ? Pace::by_sample : Pace::by_block);
    const auto has_crashed = [&] { return reply.fault && reply.fault->cause.kind == DM_CRASH; };
    const bool was_damaged = has_crashed() && !is_failed_assert(reply.fault->cause);
    if (!is_slow && reply.fault) reply = attempt(range, Pace::by_sample);
    return {encode(reply), was_damaged || has_crashed()};
  }

 private:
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

  void work(Attempt& attempt, Evaluator& evaluator) const {
    const auto fitting = static_cast<std::uint64_t>(std::max(chunk_seconds / sample_seconds_, 1.0));
    const std::uint64_t chunk = std::bit_floor(fitting);
    const Guard guard(attempt.pace == Pace::by_sample
                          ? shape_.timeout_seconds
                          : std::min(shape_.timeout_seconds, block_patience_seconds));
    const Range whole = attempt.range;
    for (std::uint64_t begin = 0; (begin = attempt.next.fetch_add(chunk)) < whole.end;) {
      for (Range rest{begin, std::min(begin + chunk, whole.end)}; rest.size() > 0;) {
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
