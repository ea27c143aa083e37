#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/top/farm_status.hpp"
#include "cli/top/line.hpp"
#include "cli/top/view.hpp"

// What the panes hold, filtered and sorted.

namespace dicemill::top {

struct Column {
  std::string title;
  /// The last column takes the rest of the screen.
  int width = 0;
  bool flush_right = false;
  /// A screen with fewer columns leaves it out.
  int least_screen = 0;
  bool sorts = false;
};

/// Refers to the FarmStatus that it was made from.
struct Table {
  std::string title;
  /// Such as "by name".
  std::string order;
  std::string if_empty;
  bool has_heading = true;
  std::vector<Column> columns;
  int rows = 0;
  /// One for each column. Only the rows on the screen are ever asked for.
  std::function<std::vector<Line>(int row)> cells;
};

Table host_table(const FarmStatus& farm_status, const View& view, int columns);
Table job_table(const FarmStatus& farm_status, const View& view, int columns);
Table event_table(const FarmStatus& farm_status, const View& view, int columns);

}  // namespace dicemill::top
