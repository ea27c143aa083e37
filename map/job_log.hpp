#pragma once

#include <optional>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "map/line_reader.hpp"

namespace dicemill {

/// A row of tab-separated text for each finished line, in input order. So a resumed run reads it
/// in step with its input, and has checked all of it before any command runs.
class JobLog {
 public:
  struct Row {
    std::uint64_t line = 0;
    std::vector<std::string> arguments;
    /// Empty if it succeeded.
    std::string failure;
    double seconds = 0;
    std::uint64_t tries = 0;
    std::string worker;
  };
  enum class Past : std::uint8_t { not_run, succeeded, failed };

  /// Throws an InputError if the file is in use, or holds anything but a log to resume from.
  JobLog(const fs::path& path, bool resumes);

  /// For each line in turn. Throws an InputError if the log has another command in its place.
  Past look_up(std::uint64_t line, const std::vector<std::string>& arguments);
  /// Throws an InputError if the log goes on beyond the input's end.
  void check_no_more();
  void add(const Row& row);

 private:
  /// The cells of the next row that is whole; none at the end.
  std::vector<std::string> next_row();
  std::optional<MapLine> next_text();
  [[noreturn]] void refuse(const std::string& why) const;

  std::string name_;
  Descriptor file_;
  LineReader reader_;
  bool has_header_ = false;
  /// How the file ends, which `add` mends.
  std::size_t torn_bytes_ = 0;
  bool lacks_newline_ = false;
};

}  // namespace dicemill
