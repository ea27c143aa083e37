#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "sampler/store/database.hpp"
#include "sampler/store/records.hpp"

// Where a point of a run file stands. These throw an Error if what they read is damaged.

namespace dicemill {

/// A point as it stands before it runs.
Result unstarted(const Job& job, std::size_t point);

struct LatestResult {
  Result result;
  /// If not, `result` is as of the last round that is stored, and has no status and no bins.
  bool has_ended = false;
};

LatestResult read_latest_result(Database& database, const Job& job, std::size_t point);

/// The epoch of that round, or else the point's last; nothing if the point has not begun.
std::optional<Epoch> read_epoch(Database& database, std::size_t point,
                                std::size_t round = SIZE_MAX);

/// An epoch that comes after all the point's rounds, and has their latest result.
Epoch read_next_epoch(Database& database, const Job& job, std::size_t point);

}  // namespace dicemill
