#include "api/map/batch_records.hpp"

#include <random>

#include "programs/map_fields.hpp"

namespace dicemill {
namespace {

constexpr Spool::Key keys_record = {Spool::Kind::job_keys, 0};

}  // namespace

BatchRecords::BatchRecords(Spool& spool, bool is_wanted) : spool_(spool) {
  if (is_wanted && spool_.has(keys_record)) {
    read_map_fields(spool_.get(keys_record), keys_[0], keys_[1], last_number_);
    return;
  }
  clear();
  if (!is_wanted) return;
  std::random_device random;
  for (std::uint64_t& key : keys_) key = std::uniform_int_distribution<std::uint64_t>(1)(random);
}

std::vector<MapBatch> BatchRecords::load() {
  std::vector<MapBatch> batches;
  for (const std::uint64_t number : spool_.numbers(Spool::Kind::batch)) {
    MapBatch batch{number};
    read_map_fields(spool_.get({Spool::Kind::batch, number}), batch.is_retry, batch.order,
                    batch.inputs, batch.tries);
    batches.push_back(std::move(batch));
  }
  return batches;
}

void BatchRecords::add(MapBatch& batch) {
  batch.number = ++last_number_;
  if (key(false) == 0) return;
  spool_.put(keys_record, pack_fields(keys_[0], keys_[1], last_number_));
  spool_.put({Spool::Kind::batch, batch.number},
             pack_fields(batch.is_retry, batch.order, batch.inputs, batch.tries));
}

// The keys go first: without them, what a kill leaves of the rest is dropped too.
void BatchRecords::clear() {
  spool_.erase(keys_record);
  for (const std::uint64_t number : spool_.numbers(Spool::Kind::batch)) erase(number);
}

}  // namespace dicemill
