#include "cli/top/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/top/cells.hpp"
#include "cli/top/header_footer.hpp"
#include "cli/top/tables.hpp"

namespace dicemill::top {
namespace {

using Lines = std::vector<Line>;
using Tables = std::array<Table, all_panes.size()>;
using Heights = std::array<int, all_panes.size()>;

// From this many columns up, cells stand two apart.
constexpr int roomy_screen = 96;

int frame_of(const Table& table) { return table.has_heading ? 2 : 1; }

// Jobs and events get a minimum of rows. The remaining rows go to each pane in turn.
Heights share_rows(const Tables& tables, const View& view, int rows) {
  Heights heights{};
  int spare = rows;
  for (const Table& table : tables) spare -= frame_of(table) + 1;
  if (view.zoomed || spare < 0) {
    heights.at(static_cast<std::size_t>(view.focus)) = rows;
    return heights;
  }
  const auto grant = [&](Pane pane, int most) {
    const auto index = static_cast<std::size_t>(pane);
    const int wanted = frame_of(tables[index]) + tables[index].rows - heights[index];
    const int granted = std::max(0, std::min({wanted, most, spare}));
    heights[index] += granted;
    spare -= granted;
  };
  for (std::size_t i = 0; i < tables.size(); ++i) heights[i] = frame_of(tables[i]) + 1;
  const int share = spare / 5;
  grant(Pane::jobs, share);
  grant(Pane::events, share);
  for (const Pane pane : {Pane::hosts, Pane::jobs}) grant(pane, spare);
  // With room to spare, a blank line below each table.
  const int gap = spare >= 3 ? 1 : 0;
  heights[0] += gap;
  heights[1] += gap;
  heights[2] += spare - 2 * gap;
  return heights;
}

Line title_line(const Table& table, const PaneView& pane, bool has_focus, int columns) {
  const char* rule = glyph("─", "-");
  Line left(" " + table.title + " ", has_focus ? Style::focus : Style::strong);
  left.add(" " + table.order + " ", Style::faint);
  Line right;
  if (table.rows > pane.page) {
    right = Line(fmt::format(" {}-{} of {}", pane.first + 1, pane.first + pane.page, table.rows));
  }
  left.add(repeated(rule, columns - left.width() - right.width(), Style::faint));
  return left.add(right);
}

// All but the last cell.
Line leading_cells(const Table& table, const Lines& cells, int columns) {
  Line line;
  for (std::size_t i = 0; i + 1 < cells.size(); ++i) {
    const Column& column = table.columns[i];
    if (columns < column.least_screen) continue;
    line.add(cells[i].abridged(column.width).fitted(column.width, column.flush_right));
    line.add(columns < roomy_screen ? " " : "  ", Style::plain);
  }
  return columns < roomy_screen ? line.add(" ", Style::plain) : line;
}

Line heading_line(const Table& table, int columns) {
  Lines titles;
  for (const Column& column : table.columns) {
    titles.emplace_back(column.title, column.sorts ? Style::strong : Style::faint);
  }
  return leading_cells(table, titles, columns).add(titles.back());
}

Lines pane_lines(const Table& table, View& view, Pane which, Size size) {
  PaneView& pane = view.of(which);
  pane.page = std::max(1, size.rows - frame_of(table));
  pane.first = std::clamp(pane.first, 0, std::max(0, table.rows - pane.page));
  Lines lines = {title_line(table, pane, which == view.focus, size.columns)};
  if (table.has_heading) lines.push_back(heading_line(table, size.columns));
  if (table.rows == 0) {
    lines.emplace_back(view.filter.empty() ? table.if_empty : "Nothing matches the filter.",
                       Style::faint);
  }

  std::vector<std::pair<Line, Line>> rows;
  int overhang = 0;
  for (int row = pane.first; row < std::min(table.rows, pane.first + pane.page); ++row) {
    const Lines cells = table.cells(row);
    const auto& [head, tail] =
        rows.emplace_back(leading_cells(table, cells, size.columns), cells.back());
    overhang = std::max(overhang, head.width() + tail.width() - size.columns);
  }
  pane.shift = std::min(pane.shift, overhang);
  for (auto& [head, tail] : rows) {
    const int hidden = head.width() + tail.width() - size.columns;
    lines.push_back(head.add(tail.shifted(std::min(pane.shift, hidden))));
  }
  lines.resize(static_cast<std::size_t>(size.rows));
  return lines;
}

Lines all_pane_lines(const FarmStatus& farm_status, View& view, Size size) {
  const Tables tables = {host_table(farm_status, view, size.columns),
                         job_table(farm_status, view, size.columns),
                         event_table(farm_status, view, size.columns)};
  const Heights heights = share_rows(tables, view, size.rows);
  Lines lines;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (heights[i] == 0) continue;
    std::ranges::move(pane_lines(tables[i], view, all_panes[i], {size.columns, heights[i]}),
                      std::back_inserter(lines));
  }
  return lines;
}

}  // namespace

Lines lay_out(const FarmStatus& farm_status, View& view, Size size, TimePoint now) {
  const bool is_stale = farm_status.is_stale(now);
  Lines lines = is_stale ? silence_lines(farm_status, now, size.columns)
                         : summary_lines(farm_status, size.columns);
  const Size body = {size.columns, std::max(0, size.rows - static_cast<int>(lines.size()) - 1)};
  if (view.shows_help) {
    std::ranges::move(help_lines(), std::back_inserter(lines));
  } else {
    for (Line& line : all_pane_lines(farm_status, view, body)) {
      lines.push_back(is_stale ? line.restyle(Style::faint) : line);
    }
  }
  lines.resize(static_cast<std::size_t>(std::max(size.rows, 0)));
  if (size.rows > 2) lines.back() = key_line(view, size.columns);
  for (Line& line : lines) line = line.fitted(size.columns);
  return lines;
}

}  // namespace dicemill::top
