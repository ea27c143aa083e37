#include "cli/imbalance/timings_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "cli/imbalance/timings_header.hpp"
#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "common/base/text.hpp"
#include "common/input/plain_text.hpp"
#include "common/input/table_cells.hpp"
#include "common/input/table_lines.hpp"
#include "common/input/table_marks.hpp"
#include "common/input/table_splitter.hpp"

namespace dicemill {
namespace {
namespace timings_file {

using Cells = std::span<const std::string>;

// docs/imbalance.md lists these.
constexpr std::size_t most_rows = 200'000'000;
constexpr std::size_t most_title_lines = 1000;
constexpr double largest_number = 1e15;

constexpr std::string_view header_advice =
    "start the file with a line that names the columns, such as step,rank,seconds";

bool is_digits(std::string_view cell) {
  return !cell.empty() && std::ranges::all_of(cell, [](char c) { return c >= '0' && c <= '9'; });
}

bool has_number_at(Cells cells, std::size_t place) {
  return place < cells.size() && cell_number(cells[place]);
}

// With any separator, since files that were joined need not share one.
bool looks_like_row(std::string_view line) {
  return std::ranges::any_of(std::string_view(",;\t "), [line](char separator) {
    const auto cells = split_cells(line, separator);
    return cells.size() >= 3 &&
           std::ranges::count_if(
               cells, [](const std::string& cell) { return cell_number(cell).has_value(); }) +
                   1 >=
               std::max<std::ptrdiff_t>(std::ssize(cells), 3);
  });
}

// A file is one or more blocks, as `cat` joins them: titles, a header, and rows.
class Parser {
 public:
  Parser(std::string file, StepRange steps) : file_(std::move(file)), timings_(steps) {}

  void add_line(std::string_view line) {
    ++line_;
    if (splitter_ && splitter_->in_quotes()) return go_on_in_quotes(line);
    row_ = line_;
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";  // of a later block
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    const std::size_t first = line.find_first_not_of(" \t,;\"");
    if (first == std::string_view::npos) return;
    if (line[first] == '#' && trimmed(without_comment(line)).empty()) {
      return add_comment(trimmed(line));
    }
    if (!splitter_) return add_text(line);
    splitter_->add_line(line);
    row_bytes_ = line.size();
    if (splitter_->in_quotes()) return;
    const Cells cells = splitter_->cells();
    if (has_number_at(cells, header_.step) || has_number_at(cells, header_.seconds)) {
      add_row(cells);
    } else {
      add_text(line);
    }
  }

  Timings finish() {
    if (splitter_ && splitter_->in_quotes()) fail_on_quote();
    if (!splitter_ || !titles_.empty()) fail_on_titles();
    if (rows_ == 0) throw InputError("{}: there are no rows below the header; add some", file_);
    marks_.check(file_, header_.separator);
    if (timings_.empty()) {
      throw InputError("{} has no step in that range; choose from {} to {}", file_,
                       timings_.steps_seen().first, timings_.steps_seen().last);
    }
    timings_.finish();
    return std::move(timings_);
  }

 private:
  struct Title {
    std::size_t line = 0;
    std::string text;
  };

  void go_on_in_quotes(std::string_view line) {
    row_bytes_ += line.size() + 1;
    if (row_bytes_ > limits::table_line_bytes || !splitter_->add_line(line)) fail_on_quote();
    if (!splitter_->in_quotes()) add_row(splitter_->cells());
  }

  [[noreturn]] void fail_on_quote() const {
    throw InputError("{}:{}: a quote opens here and is not closed; close or remove it", file_,
                     row_);
  }

  // Among rows, a sentence that happens to hold the three names is no new header.
  void add_comment(std::string_view line) {
    TimingsHeader header = read_timings_header(line, declared_);
    const bool fits = !splitter_ || (header.separator == header_.separator &&
                                     header.cells.size() == header_.cells.size());
    if (fits && header.missing().empty()) start_block(std::move(header));
  }

  // A line that is no row is a title if a header follows it, and else a mistake.
  void add_text(std::string_view line) {
    if (const auto separator = declared_separator(line)) {
      declared_ = separator;
      return;
    }
    TimingsHeader header = read_timings_header(line, declared_);
    if (header.missing().empty()) return start_block(std::move(header));
    titles_.push_back({row_, std::string(line)});
    title_bytes_ += line.size();
    if (titles_.size() > most_title_lines || title_bytes_ > limits::table_line_bytes) {
      fail_on_titles();
    }
  }

  void start_block(TimingsHeader header) {
    if (!header.repeated.empty()) {
      throw InputError("{}:{}: two columns are named '{}'; rename one", file_, row_,
                       header.repeated);
    }
    for (const Title& title : titles_) {
      const auto cells = split_cells(title.text, header.separator);
      if ((has_number_at(cells, header.step) && has_number_at(cells, header.seconds)) ||
          (splitter_ && looks_like_row(title.text))) {
        throw InputError(
            "{}:{}: this row stands above the header in line {}; give it a header that fits, or "
            "put "
            "# before it if it is a title",
            file_, title.line, row_);
      }
    }
    titles_.clear();
    title_bytes_ = 0;
    header_ = std::move(header);
    splitter_.emplace(header_.separator);
  }

  [[noreturn]] void fail_on_titles() const {
    if (splitter_) {
      throw InputError(
          "{}:{}: {} has no number for the step or the seconds; separate them as the header does, "
          "or put # before a line that is no data",
          file_, titles_.front().line, in_quotes(titles_.front().text));
    }
    if (titles_.empty()) throw InputError("{}: the file is empty; {}", file_, header_advice);
    const auto missing = [&](const Title& title) {
      return read_timings_header(title.text, declared_).missing();
    };
    const Title& nearest =
        *std::ranges::min_element(titles_, {}, [&](const Title& t) { return missing(t).size(); });
    throw InputError("{}:{}: {} has no column named {}; {}", file_, nearest.line,
                     in_quotes(nearest.text), fmt::join(missing(nearest), " or "), header_advice);
  }

  void add_row(Cells cells) {
    if (!titles_.empty()) fail_on_titles();
    if (++rows_ > most_rows) {
      throw InputError("{}:{}: the file passes the limit of {} rows; split it by steps", file_,
                       row_, most_rows);
    }
    check_width(cells);
    const std::int64_t step = whole_number(cells, header_.step, "step");
    const std::uint32_t rank = rank_of(cells);
    timings_.add(step, rank, seconds_of(cells));
  }

  void check_width(Cells cells) const {
    const std::size_t width = header_.cells.size();
    const std::size_t next = header_.seconds + 1;
    const bool spills = cells.size() > width || (next < width && header_.cells[next].empty());
    if (spills && header_.separator == ',' && next < cells.size() && is_digits(cells[next]) &&
        is_digits(cells[header_.seconds])) {
      fail(header_.seconds,
           fmt::format("{},{} may be one number or two cells; write a decimal point and no "
                       "thousands separator, or name every column in the header",
                       cells[header_.seconds], cells[next]));
    }
    // With spaces between them, nothing shows which cell a short row lacks.
    const bool is_short = header_.separator == ' ' && cells.size() < width;
    std::size_t filled = cells.size();
    while (filled > 0 && cells[filled - 1].empty()) --filled;
    if (is_short || filled > width) {
      throw InputError(
          "{}:{}: the row has {} cells, but the header has {}; give both the same columns", file_,
          row_, filled, width);
    }
  }

  [[noreturn]] void fail(std::size_t place, std::string_view complaint) const {
    fail_at(file_, {row_, place + 1}, complaint);
  }

  const std::string& filled_cell(Cells cells, std::size_t place, std::string_view column) const {
    if (place >= cells.size() || cells[place].empty()) {
      fail(place, fmt::format("'{}' has no value; fill it in, or remove the row", column));
    }
    return cells[place];
  }

  std::int64_t whole_number(Cells cells, std::size_t place, std::string_view column) const {
    const std::string& cell = filled_cell(cells, place, column);
    const auto number = cell_number(cell);
    if (!number || *number != std::floor(*number) || std::fabs(*number) >= largest_number ||
        (!is_digits(cell) && may_group_thousands(cell))) {
      fail(place, fmt::format("{} is no {}; write a whole number such as 1200, of 15 digits at "
                              "most, with no point or thousands separator",
                              in_quotes(cell), column));
    }
    return static_cast<std::int64_t>(*number);
  }

  std::uint32_t rank_of(Cells cells) {
    const std::string& cell = filled_cell(cells, header_.rank, "rank");
    if (!is_digits(cell) && !cell_number(cell) && !is_missing_value(cell)) {
      return timings_.rank_named(cell);
    }
    const std::int64_t number = whole_number(cells, header_.rank, "rank");
    if (number < 0) {
      fail(header_.rank, fmt::format("the rank {} is negative; number them from 0", number));
    }
    return timings_.rank_numbered(static_cast<std::uint64_t>(number));
  }

  double seconds_of(Cells cells) {
    const std::string& cell = filled_cell(cells, header_.seconds, "seconds");
    const auto seconds = cell_number(cell);
    if (!seconds || *seconds >= largest_number) {
      fail(header_.seconds, fmt::format("{} is not a number of seconds; write one such as 1234.5, "
                                        "with no unit or thousands separator",
                                        in_quotes(cell)));
    }
    if (*seconds < 0) {
      fail(header_.seconds,
           fmt::format("{} seconds is negative; log a step's end minus its start", cell));
    }
    marks_.note(cell, row_, header_.seconds + 1);
    return *seconds;
  }

  std::string file_;
  std::size_t line_ = 0;
  /// The line in which the row began.
  std::size_t row_ = 0;
  std::size_t row_bytes_ = 0;
  std::size_t rows_ = 0;
  /// Since the last row or header.
  std::vector<Title> titles_;
  std::size_t title_bytes_ = 0;
  std::optional<char> declared_;
  TimingsHeader header_;
  /// Nothing above the first header.
  std::optional<RowSplitter> splitter_;
  DecimalMarks marks_;
  Timings timings_;
};

}  // namespace timings_file
}  // namespace

Timings read_timings(const fs::path& path, StepRange steps) {
  const std::string file = path == "-" ? "standard input" : printable(path.string());
  timings_file::Parser parser(file, steps);
  read_table_lines(path, file, [&](std::string_view line) { parser.add_line(line); });
  return parser.finish();
}

}  // namespace dicemill
