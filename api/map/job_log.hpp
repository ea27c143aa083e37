#pragma once

#include <map>
#include <optional>

#include "api/map/line_reader.hpp"
#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// A row of tab-separated text for each finished line. Nearly all rows are in input order, so a
/// resumed run reads them in step with its input, and holds only the others in memory. If a line
/// has several rows, the last counts.
class JobLog {
 public:
  struct Row {
    std::uint64_t line = 0;
    std::vector<std::string> arguments;
    /// Empty if it succeeded.
    std::string failure;
    double seconds = 0;
    /// Those of earlier runs included.
    std::uint64_t tries = 0;
    std::string worker;
  };
  struct Past {
    std::uint64_t line = 0;
    bool failed = false;
    std::uint64_t tries = 0;
    std::string check;
    std::string command;
  };

  /// Throws an InputError if the file is in use, or holds anything but a log to resume from.
  JobLog(const fs::path& path, bool resumes);

  /// Whether the file had to be created.
  [[nodiscard]] bool is_new() const { return is_new_; }
  /// The highest line that it had when it was opened.
  [[nodiscard]] std::uint64_t last_line() const { return last_line_; }
  /// For each line in turn. Throws an InputError if the log has another command in its place.
  std::optional<Past> look_up(std::uint64_t line, const std::vector<std::string>& arguments);
  /// Throws an InputError if the log goes on beyond the input's last line.
  void check_ends_by(std::uint64_t line) const;
  void add(const Row& row);
  /// Throws the InputError for a new run over the work of an earlier one.
  [[noreturn]] void refuse_to_overwrite() const;

 private:
  void rewind();
  /// The next row that is whole.
  std::optional<Past> next_row();
  std::optional<MapLine> next_text();
  [[noreturn]] void refuse(const std::string& why) const;

  std::string name_;
  bool is_new_;
  Descriptor file_;
  /// Has a position of its own, since rows are added while others are still to be read.
  Descriptor source_;
  LineReader reader_;
  std::uint64_t last_line_ = 0;
  /// The highest line that `look_up` has read.
  Past ahead_;
  /// The rows that come after one of the same or a higher line.
  std::map<std::uint64_t, Past> late_;
  bool has_header_ = false;
  /// How the file ends, which `add` mends.
  std::size_t torn_bytes_ = 0;
  bool lacks_newline_ = false;
};

}  // namespace dicemill
