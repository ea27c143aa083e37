#include "sampler/table_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sampler/job_text.hpp"
#include "sampler/limits.hpp"
#include "sampler/table_parser.hpp"

namespace dicemill {
namespace {

// Cuts chunks of text into lines, which end in LF, CRLF or a lone CR.
class LineCutter {
 public:
  LineCutter(const std::string& file, TableParser& parser) : file_(file), parser_(parser) {}

  void add(std::string_view chunk) {
    for (const char letter : chunk) {
      if (letter == '\r' || (letter == '\n' && previous_ != '\r')) {
        end_line();
      } else if (letter != '\n') {
        line_ += letter;
      }
      previous_ = letter;
      if (line_.size() > limits::table_line_bytes) {
        throw InputError("{}:{}: the line is longer than the limit of {} MiB; use fewer columns",
                         file_, number_, limits::table_line_bytes >> 20U);
      }
    }
  }

  void end_line() {
    parser_.add_line(line_);
    line_.clear();
    ++number_;
  }

 private:
  const std::string& file_;
  TableParser& parser_;
  std::string line_;
  std::size_t number_ = 1;
  char previous_ = 0;
};

[[noreturn]] void fail_to_read(const std::string& file) {
  throw InputError("cannot read {}: {}", file, std::generic_category().message(errno));
}

}  // namespace

// In chunks, because a table's text can be several times the size of its numbers.
Table read_table_file(const fs::path& path, std::size_t cells_left) {
  const std::string file = printable(path.string());
  const Descriptor input(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) fail_to_read(file);
  if (fs::file_size(path) > limits::table_file_bytes) {
    throw InputError("{} is larger than the limit of {} MiB; use fewer rows or digits", file,
                     limits::table_file_bytes >> 20U);
  }

  TableParser parser(file, cells_left);
  LineCutter lines(file, parser);
  std::array<char, 65536> buffer{};
  for (bool first = true;; first = false) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(input.get(), buffer.data(), buffer.size()));
    if (count < 0) fail_to_read(file);
    if (count == 0) break;
    const std::string_view chunk(buffer.data(), static_cast<std::size_t>(count));
    lines.add(first ? plain_text(chunk, file) : chunk);
  }
  lines.end_line();
  return parser.finish();
}

}  // namespace dicemill
