#include "cli/imbalance/timings_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/input/csv/cells.hpp"
#include "common/input/csv/reader.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {
namespace timings_file {

using Cells = CsvReader::Cells;

// docs/guide/imbalance.md lists these.
constexpr std::size_t most_rows = 200'000'000;
constexpr double largest_number = 1e15;

constexpr std::string_view header_advice =
    "start the file with a line that names the columns, such as step,rank,seconds";

bool is_digits(std::string_view cell) {
  return !cell.empty() && std::ranges::all_of(cell, [](char c) { return c >= '0' && c <= '9'; });
}

// Most steps and ranks are a few digits, which are far quicker to read as an integer.
std::optional<double> number_in(const std::string& cell) {
  std::uint32_t whole = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), whole);
  if (error == std::errc() && end == cell.data() + cell.size()) return whole;
  return cell_number(cell);
}

bool has_number_at(Cells cells, std::size_t index) {
  return index < cells.size() && number_in(cells[index]);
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

/// The line that names the columns.
struct Header {
  static constexpr std::size_t none = std::string_view::npos;

  char separator = ',';
  std::vector<std::string> cells;
  /// Indices in `cells`, or `none`.
  std::size_t step = none;
  std::size_t rank = none;
  std::size_t seconds = none;
  /// Of those three names, the ones that it lacks, and one that it has twice.
  std::vector<std::string_view> missing;
  std::string_view repeated;
};

Header header_split_at(std::string_view line, char separator) {
  Header header{.separator = separator, .cells = split_cells(line, separator)};
  const auto find = [&](std::string_view name, std::size_t& index) {
    const auto same = [](unsigned char typed, char ours) { return std::tolower(typed) == ours; };
    for (std::size_t i = 0; i < header.cells.size(); ++i) {
      if (!std::ranges::equal(header.cells[i], name, same)) continue;
      if (std::exchange(index, i) != Header::none) header.repeated = name;
    }
    if (index == Header::none) header.missing.push_back(name);
  };
  find("step", header.step);
  find("rank", header.rank);
  find("seconds", header.seconds);
  return header;
}

/// Reads any line as a header, with the separator that finds the most of the three names.
Header header_in(std::string_view line, std::optional<char> declared) {
  if (line.starts_with('#')) line.remove_prefix(1);  // as numpy and gnuplot write it
  Header best = header_split_at(line, declared.value_or(','));
  for (const char separator : std::string_view(",;\t| ")) {
    // Names may contain spaces, so these separate only in a line that has no other separator.
    if (separator == ' ' && line.find_first_of(",;|") != std::string_view::npos) break;
    Header header = header_split_at(line, separator);
    if (header.missing.size() < best.missing.size()) best = std::move(header);
  }
  return best;
}

// A file is one or more blocks, as `cat` joins them. Each has titles, a header, and rows.
class TimingsReader final : CsvReader {
 public:
  TimingsReader(std::string name, StepRange steps)
      : CsvReader(std::move(name), true), timings_(steps) {}

  Timings read_all(const fs::path& path) {
    read(path);
    if (rows_ == 0) throw InputError("{}: there are no rows below the header; add some", file());
    if (timings_.empty()) {
      throw InputError("{} has no step in that range; choose from {} to {}", file(),
                       timings_.steps_seen().first, timings_.steps_seen().last);
    }
    timings_.finish();
    return std::move(timings_);
  }

 private:
  // Only whole lines are comments, since a rank's name may hold a #. A comment may be the header,
  // but among rows it must have their shape: a sentence could hold the three names by chance.
  std::string_view strip_comment(std::string_view line) override {
    const std::size_t first = line.find_first_not_of(" \t");
    if (first == std::string_view::npos || line[first] != '#' ||
        !trimmed(without_comment(line)).empty())
      return line;
    Header header = header_in(trimmed(line), declared());
    const bool fits = !has_started() || (header.separator == header_.separator &&
                                         header.cells.size() == header_.cells.size());
    if (fits && header.missing.empty()) start_block(std::move(header));
    return {};
  }

  bool find_start(std::string_view line) override {
    Header header = header_in(line, declared());
    if (!header.missing.empty()) return false;
    start_block(std::move(header));
    return true;
  }

  [[nodiscard]] bool is_data(Cells cells) const override {
    return has_number_at(cells, header_.step) || has_number_at(cells, header_.seconds);
  }

  void add_row(Cells cells) override {
    if (++rows_ > most_rows) {
      throw InputError("{}:{}: the file passes the limit of {} rows; split it by steps", file(),
                       row(), most_rows);
    }
    check_width(cells);
    const std::int64_t step = whole_number(cells, header_.step, "step");
    const std::uint32_t rank = rank_of(cells);
    timings_.add(step, rank, seconds_of(cells));
  }

  [[noreturn]] void refuse_titles() const override {
    if (has_started()) {
      throw InputError(
          "{}:{}: {} has no number for the step or the seconds; separate them as the header does, "
          "or put # before a line that is no data",
          file(), titles().front().row, in_quotes(titles().front().text));
    }
    if (titles().empty()) throw InputError("{}: the file is empty; {}", file(), header_advice);
    const auto missing = [&](const Title& title) {
      return header_in(title.text, declared()).missing;
    };
    const Title& nearest =
        *std::ranges::min_element(titles(), {}, [&](const Title& t) { return missing(t).size(); });
    throw InputError("{}:{}: {} has no column named {}; {}", file(), nearest.row,
                     in_quotes(nearest.text), fmt::join(missing(nearest), " or "), header_advice);
  }

  void start_block(Header header) {
    if (!header.repeated.empty()) {
      throw InputError("{}:{}: two columns are named '{}'; rename one", file(), row(),
                       header.repeated);
    }
    for (const Title& title : titles()) {
      const auto cells = split_cells(title.text, header.separator);
      if ((has_number_at(cells, header.step) && has_number_at(cells, header.seconds)) ||
          (has_started() && looks_like_row(title.text))) {
        throw InputError(
            "{}:{}: this row stands above the header in line {}; give it a header that fits, or "
            "put # before it if it is a title",
            file(), title.row, row());
      }
    }
    header_ = std::move(header);
    start_rows(header_.separator);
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
    const std::size_t filled = filled_width(cells);
    if (is_short || filled > width) {
      throw InputError(
          "{}:{}: the row has {} cells, but the header has {}; give both the same columns", file(),
          row(), filled, width);
    }
  }

  const std::string& filled_cell(Cells cells, std::size_t index, std::string_view column) const {
    if (index >= cells.size() || cells[index].empty()) {
      fail(index, fmt::format("'{}' has no value; fill it in, or remove the row", column));
    }
    return cells[index];
  }

  std::int64_t whole_number(Cells cells, std::size_t index, std::string_view column) const {
    const std::string& cell = filled_cell(cells, index, column);
    const auto number = number_in(cell);
    if (!number || *number != std::floor(*number) || std::fabs(*number) >= largest_number ||
        (!is_digits(cell) && may_group_thousands(cell))) {
      fail(index, fmt::format("{} is no {}; write a whole number such as 1200, of 15 digits at "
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
    note_number(cell, header_.seconds);
    return *seconds;
  }

  std::size_t rows_ = 0;
  Header header_;
  Timings timings_;
};

}  // namespace timings_file
}  // namespace

Timings read_timings(const fs::path& path, StepRange steps) {
  const std::string file = path == "-" ? "standard input" : printable(path.string());
  return timings_file::TimingsReader(file, steps).read_all(path);
}

}  // namespace dicemill
