#pragma once

#include <array>

#include "api/map/spool.hpp"

namespace dicemill {

struct MapBatch {
  /// Rises from each batch to the next, across processes.
  std::uint64_t number = 0;
  /// Retries have a job of their own.
  bool is_retry = false;
  /// A hash of its payload.
  std::string order;
  /// Packed lines, and how many tries each had had in all runs.
  std::vector<std::string> inputs;
  std::vector<std::uint64_t> tries;
};

/// What a later process needs to take over the commands that a farm still has: the jobs' keys, and
/// the batches that are not finished.
class BatchRecords {
 public:
  /// Goes on from what the spool has. Unless `is_wanted`, it drops that, and stores nothing.
  BatchRecords(Spool& spool, bool is_wanted);

  /// 0 unless they are wanted.
  [[nodiscard]] std::uint64_t key(bool of_retries) const { return keys_.at(of_retries ? 1 : 0); }
  /// Whether any batch was ever submitted under these keys.
  [[nodiscard]] bool is_used() const { return last_number_ > 0; }
  /// Oldest first.
  std::vector<MapBatch> load();
  /// Gives the batch its number, and stores it.
  void add(MapBatch& batch);
  void erase(std::uint64_t number) { spool_.erase({Spool::Kind::batch, number}); }
  /// For when the farm has nothing of ours any more.
  void clear();

 private:
  Spool& spool_;
  std::array<std::uint64_t, 2> keys_{};
  std::uint64_t last_number_ = 0;
};

}  // namespace dicemill
