#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "worker/sandbox/command_list.hpp"
#include "worker/sandbox/usage.hpp"

namespace dicemill {

/// Makes room in a scratch folder that several commands share, killing as few of them as it can.
class ScratchCleaner {
 public:
  /// Gives the reason for killing a command that wrote so many bytes.
  using Cause = std::function<std::string(std::uint64_t)>;

  /// Finds out which command wrote each file. `job_folder` is the JobFolder's root; see
  /// `list_commands`.
  ScratchCleaner(const fs::path& scratch, const fs::path& job_folder,
                 const std::vector<pid_t>& processes, pid_t executor);

  /// Removes what ended commands have left. If that is not enough, it kills those that wrote the
  /// most, and removes their files. False if the job's own files take too much.
  bool shrink_to(std::uint64_t bound, const Cause& cause);
  [[nodiscard]] const std::vector<pid_t>& killed() const { return killed_; }

 private:
  struct File {
    fs::path path;
    FileId id;
    std::chrono::system_clock::time_point changed;
    std::uint64_t bytes = 0;
  };
  struct Writer {
    ListedCommand command;
    /// The files that it has open, and those in its own folder that changed since it began.
    std::vector<File> files;
    /// The size of these files, and of its unlinked files.
    std::uint64_t bytes = 0;
    /// As `bytes_written_by` gives it.
    std::uint64_t written = 0;
  };

  void remove_unless_changed(const File& file);
  void remove_unclaimed(std::uint64_t bytes);

  std::vector<Writer> writers_;
  /// No running command can have written these.
  std::vector<File> leftovers_;
  /// Any command may have written these, such as files in TMPDIR. The largest comes last.
  std::vector<File> unclaimed_;
  std::uint64_t unclaimed_bytes_ = 0;
  /// Shipped files, and the folders that the executor made.
  std::uint64_t fixed_bytes_ = 0;
  std::uint64_t total_ = 0;
  std::vector<pid_t> killed_;
};

}  // namespace dicemill
