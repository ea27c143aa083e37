#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <memory>
#include <span>
#include <string>

namespace dicemill {

/// Text that one process writes and another reads. What does not fit is cut off.
template <std::size_t Room>
class SharedText {
 public:
  void set(std::string_view text) { size_ = text.copy(letters_.data(), Room); }
  [[nodiscard]] std::string get() const { return {letters_.data(), std::min(size_.load(), Room)}; }

 private:
  std::array<char, Room> letters_;
  std::atomic<std::size_t> size_;
};

/// The users' commands that an executor runs now, in memory that it shares with its supervisor. By
/// it the supervisor ends one command and spares the others, and tells the executor why. Sandboxed
/// code can write here, so the supervisor uses it only to choose among what it has found itself.
class CommandTable {
 public:
  struct Row {
    std::atomic<bool> is_taken;
    /// Its first process, and so its process group. 0 until it has started.
    std::atomic<pid_t> leader;
    /// As in a ProgramContext.
    std::atomic<unsigned> copy;
    /// By the clock of files' times.
    std::atomic<std::chrono::system_clock::time_point> began;
    /// What the executor holds of its output.
    std::atomic<std::uint64_t> output_bytes;
    /// Whoever sets this sends the SIGTERM. A second would cut its cleaning up short.
    std::atomic<bool> was_asked_to_end;
    /// The leader of the last command in this row that the supervisor killed, and why.
    std::atomic<pid_t> killed;
    SharedText<300> why_killed;
  };
  struct Release {
    void operator()(Row* row) const { row->is_taken = false; }
  };
  using Entry = std::unique_ptr<Row, Release>;

  /// This process's table, which is shared with those that it forks afterwards.
  static CommandTable& instance();

  /// A row for a command that is about to start; null if all are taken.
  Entry enter(unsigned copy);
  /// All that have ever been taken.
  std::span<Row> rows() { return {rows_.data(), std::min(rows_used_.load(), rows_.size())}; }

  /// The JobFolder's root, if the executor does nothing but run one job's commands side by side.
  SharedText<PATH_MAX> job_folder;
  /// Why a command gets SIGXFSZ; empty if that limit is not ours.
  SharedText<300> why_file_is_too_large;
  /// No command may start any more.
  std::atomic<bool> is_ending;
  /// Slurm and service managers send SIGTERM to all of a worker's processes.
  std::atomic<bool> supervisor_got_sigterm;

 private:
  std::atomic<std::size_t> rows_used_;
  std::array<Row, 2048> rows_;
};

}  // namespace dicemill
