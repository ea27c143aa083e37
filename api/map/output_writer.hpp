#pragma once

#include <array>

#include "api/map/finished_line.hpp"
#include "common/base/log.hpp"

namespace dicemill {

/// Passes on what commands printed, no byte of it twice. If the spool lasts, it gets a mark of how
/// far a line has come, by which a later process goes on. Of a file we note where it stood, and
/// later compare what is there; of a pipe or a terminal, how much it has taken.
class OutputWriter {
 public:
  /// A wait for a slow reader ends once `stop` is readable.
  OutputWriter(Spool& spool, int stop, int out = STDOUT_FILENO, int err = STDERR_FILENO);

  /// Completes what an earlier process had begun to write. Call it before anything is printed.
  void complete_torn_lines(const Log& tell);
  /// Its output, and then its errors with the cause of its failure. Throws a MapEnded if we are
  /// stopped or the reader has gone.
  void write(const FinishedLine& line);

 private:
  struct Stream {
    int descriptor = -1;
    bool is_file = false;
    const char* name = "";
  };
  /// The streams before this one have had all of the line.
  struct Mark {
    std::uint64_t stream = 0;
    std::uint64_t is_file = 0;
    std::uint64_t position = 0;
  };

  std::optional<Mark> mark_of(std::uint64_t line);
  void set_mark(std::uint64_t line, const Mark& mark);
  /// How much of the text the marked stream has had. Nothing if it is not as we left it.
  [[nodiscard]] std::optional<std::size_t> written(const Mark& mark, std::string_view text) const;
  void write_rest(std::uint64_t line, std::size_t index, std::string_view text, std::size_t done);

  Spool& spool_;
  int stop_;
  std::array<Stream, 2> streams_;
};

}  // namespace dicemill
