#include "api/map/batch_records.hpp"

#include <random>

#include "programs/map_format.hpp"

namespace dicemill {
namespace {

constexpr Spool::Key keys_record = {Spool::Kind::job_keys, 0};

}  // namespace

BatchRecords::BatchRecords(Spool& spool, bool is_wanted) : spool_(spool) {
  if (is_wanted && spool_.has(keys_record)) {
    const std::string packed = spool_.get(keys_record);
    std::string_view bytes = packed;
    for (std::uint64_t& key : keys_) key = map_fields::take_number(bytes);
    last_number_ = map_fields::take_number(bytes);
    return;
  }
  clear();
  if (!is_wanted) return;
  std::random_device random;
  for (std::uint64_t& key : keys_) key = std::uniform_int_distribution<std::uint64_t>(1)(random);
}

std::vector<MapBatch> BatchRecords::load() {
  using namespace map_fields;
  std::vector<MapBatch> batches;
  for (const std::uint64_t number : spool_.numbers(Spool::Kind::batch)) {
    const std::string packed = spool_.get({Spool::Kind::batch, number});
    std::string_view bytes = packed;
    MapBatch batch{number, take_number(bytes) != 0, take_text(bytes), take_texts(bytes)};
    batch.tries.resize(batch.inputs.size());
    for (std::uint64_t& tries : batch.tries) tries = take_number(bytes);
    batches.push_back(std::move(batch));
  }
  return batches;
}

void BatchRecords::add(MapBatch& batch) {
  using namespace map_fields;
  batch.number = ++last_number_;
  if (key(false) == 0) return;
  std::string keys;
  for (const auto field : {keys_[0], keys_[1], last_number_}) put_field(keys, field);
  spool_.put(keys_record, std::move(keys));

  std::string bytes;
  put_field(bytes, batch.is_retry ? 1U : 0U);
  put_field(bytes, batch.order);
  put_field(bytes, batch.inputs);
  for (const std::uint64_t tries : batch.tries) put_field(bytes, tries);
  spool_.put({Spool::Kind::batch, batch.number}, std::move(bytes));
}

// The keys go first: without them, what a kill leaves of the rest is dropped too.
void BatchRecords::clear() {
  spool_.erase(keys_record);
  for (const std::uint64_t number : spool_.numbers(Spool::Kind::batch)) erase(number);
}

}  // namespace dicemill
