#include "sampler/samples/events.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "common/base/error.hpp"
#include "kernels/portable/math.h"
#include "kernels/portable/philox.h"

namespace dicemill {

void EventPicker::add(const Samples& part) {
  rows_.columns = part.columns;
  const std::size_t width = part.columns.size();
  for (std::size_t i = 0; i < part.rows(); ++i, ++seen_) {
    const auto row = std::span(part.cells).subspan(i * width, width);
    if (!is_log_ && row[column_] < 0 && row.back() > 0) {
      throw InputError(
          "'{}' is negative in some samples, so it cannot say how likely an event is; take "
          "weighted "
          "samples instead",
          part.columns[column_]);
    }
    const double weight = dm_log(row.back()) + (is_log_ ? row[column_] : dm_log(row[column_]));
    if (!std::isfinite(weight)) continue;
    // No sample's own draws come from the other seed.
    Kept own{dm_log(dm_open_unit(dm_philox(~seed_, seen_, 0).low)) - weight, weight, kept_.size()};
    if (kept_.size() < count_) {
      rows_.cells.resize((own.row + 1) * width);
    } else if (own < kept_.front()) {
      own.row = kept_.front().row;
      std::pop_heap(kept_.begin(), kept_.end());
      kept_.pop_back();
    } else {
      continue;
    }
    std::ranges::copy(row, &rows_.cells[own.row * width]);
    kept_.push_back(own);
    std::push_heap(kept_.begin(), kept_.end());
  }
}

bool EventPicker::is_done() const {
  if (kept_.size() < count_) return false;
  double lost_events = 0;
  for (const Kept& own : kept_)
    lost_events += std::max(dm_expm1(own.weight + kept_.front().lot_over_weight), 0.0);
  return lost_events <= 0.1 * std::sqrt(static_cast<double>(count_));
}

Samples EventPicker::take() {
  std::sort_heap(kept_.begin(), kept_.end());
  const std::size_t width = rows_.columns.size();
  Samples events{rows_.columns};
  events.cells.reserve(rows_.cells.size());
  for (const Kept& own : kept_) {
    const auto row = std::span(rows_.cells).subspan(own.row * width, width);
    events.cells.insert(events.cells.end(), row.begin(), row.end());
    events.cells.back() = 1;
  }
  return events;
}

}  // namespace dicemill
