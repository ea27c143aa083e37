#include "api/map/job_log.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <charconv>
#include <cstring>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "programs/process/program.hpp"

namespace dicemill {
namespace {

constexpr std::string_view log_header = "line\tresult\tseconds\ttries\tworker\tcheck\tcommand";
constexpr std::size_t result_cell = 1;
constexpr std::size_t tries_cell = 3;
constexpr std::size_t check_cell = 5;
constexpr std::size_t cells_in_a_row = 7;

// The command's own cell may be cut short. The letter keeps a spreadsheet from seeing a number.
std::string check_of(const std::vector<std::string>& arguments) {
  std::string all;
  for (const std::string& argument : arguments) all += argument + '\0';
  return 'h' + content_hash(all).substr(0, 16);
}

// Neither a terminal nor a spreadsheet acts on it.
std::string log_cell(std::string_view text) {
  constexpr std::size_t longest = 600;
  const bool needs_quote = text.find_first_of("=+-@\"") == 0;
  return (needs_quote ? "'" : "") + printable(text.substr(0, longest));
}

std::vector<std::string> cells_of(const std::string& row) {
  std::vector<std::string> cells(1);
  for (const char letter : row) {
    if (letter == '\t') {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  return cells;
}

// 0 if there is none.
std::uint64_t number_in(const std::string& cell) {
  std::uint64_t number = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return number;
}

}  // namespace

JobLog::JobLog(const fs::path& path, bool resumes)
    : name_(path),
      is_new_(access(path.c_str(), F_OK) != 0),
      file_(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)),
      reader_(file_.get(), name_) {
  if (!file_) throw InputError("cannot open the job log {}: {}", name_, std::strerror(errno));
  if (!fs::is_regular_file(path)) throw InputError("the job log {} must be a plain file", name_);
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("another `dicemill map` is writing {}; wait for it, or end it", name_);
  }
  if (!resumes && fs::file_size(path) > 0) refuse_to_overwrite();
  const auto first = next_text();
  has_header_ = first && first->text == log_header;
  if (first && !has_header_ &&
      (reader_.unended_bytes() == 0 || !log_header.starts_with(first->text))) {
    refuse("it does not start with a job log's header, in tab-separated UTF-8");
  }
  if (!has_header_) torn_bytes_ = reader_.unended_bytes();
  while (auto row = next_row()) {
    if (row->line > last_line_) {
      last_line_ = row->line;
    } else {
      late_[row->line] = *row;
    }
  }
  lacks_newline_ = reader_.unended_bytes() > 0;
  rewind();
}

void JobLog::rewind() {
  source_ = Descriptor(open(name_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source_) throw_errno("read " + name_);
  reader_ = LineReader(source_.get(), name_);
  next_text();  // the header
}

std::optional<MapLine> JobLog::next_text() {
  while (true) {
    auto text = reader_.next();
    if (text ? text->text.find_first_not_of(" \t") != std::string::npos : reader_.at_end()) {
      return text;
    }
    if (!text) reader_.read_more();
  }
}

std::optional<JobLog::Past> JobLog::next_row() {
  const auto text = next_text();
  if (!text) return std::nullopt;
  const std::vector<std::string> cells = cells_of(text->text);
  if (cells.size() < cells_in_a_row && reader_.unended_bytes() > 0) {
    torn_bytes_ = reader_.unended_bytes();
    return std::nullopt;
  }
  const std::uint64_t line = number_in(cells.front());
  if (cells.size() < cells_in_a_row || line == 0) {
    refuse(fmt::format("its row {} is damaged", text->number));
  }
  const std::string& result = cells[result_cell];
  if (result != "ok" && !result.starts_with("failed")) {
    refuse(fmt::format("the result of line {} is '{}', not ok or failed", line, result));
  }
  return Past{line, result != "ok", number_in(cells[tries_cell]), cells[check_cell],
              cells[check_cell + 1]};
}

std::optional<JobLog::Past> JobLog::look_up(std::uint64_t line,
                                            const std::vector<std::string>& arguments) {
  if (line > last_line_) return std::nullopt;
  while (ahead_.line < line) {
    const auto row = next_row();
    if (!row) refuse("it has changed while it was read");
    if (row->line > ahead_.line) ahead_ = *row;
  }
  const Past& past = late_.contains(line) ? late_.at(line) : ahead_;
  if (past.line != line) return std::nullopt;
  if (past.check != check_of(arguments)) {
    refuse(fmt::format("it is of other input or another command: line {} was `{}`, and is now `{}`",
                       line, past.command, command_text(arguments)));
  }
  return past;
}

void JobLog::check_ends_by(std::uint64_t line) const {
  if (last_line_ > line) refuse(fmt::format("the input ends before its line {}", last_line_));
}

void JobLog::add(const Row& row) {
  std::string text;
  if (const auto torn = static_cast<off_t>(std::exchange(torn_bytes_, 0)); torn > 0) {
    if (ftruncate(file_.get(), lseek(file_.get(), -torn, SEEK_END)) != 0) {
      throw_errno("mend " + name_);
    }
  } else if (lacks_newline_) {
    text = "\n";
  }
  lacks_newline_ = false;
  if (!std::exchange(has_header_, true)) text += fmt::format("{}\n", log_header);
  text += fmt::format("{}\t{}\t{:.3f}\t{}\t{}\t{}\t{}\n", row.line,
                      row.failure.empty() ? "ok" : log_cell("failed: " + row.failure), row.seconds,
                      row.tries, log_cell(row.worker), check_of(row.arguments),
                      log_cell(command_text(row.arguments)));
  try {
    write_all(file_.get(), text);
  } catch (const Error& error) {
    throw Error("the job log {}: {}", name_, error.what());
  }
}

void JobLog::refuse_to_overwrite() const {
  throw InputError("{} exists; add --resume to go on from it, or name another job log", name_);
}

void JobLog::refuse(const std::string& why) const {
  throw InputError("cannot resume from {}: {}; name another job log to start over", name_, why);
}

}  // namespace dicemill
