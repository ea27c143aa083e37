#pragma once

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/os/files.hpp"
#include "service/job_record.hpp"

// The service stores MessagePack maps with these keys. They are not the wire's, which may change.

namespace dicemill {
namespace wire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileRef, name, hash, size, executable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Figure, name, value, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobOutlook, summary, estimates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeptJob, id, name, person, state, reason, is_mistake, status,
                                   submitted, is_fetched, outlook)

}  // namespace wire

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRecord, format, number, key, job, run_file, file_list)

std::string stored_bytes(const auto& value) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(value), bytes);
  return bytes;
}

/// Throws an Error if the file is missing or damaged.
template <typename Value>
Value read_stored(const fs::path& path) {
  try {
    return nlohmann::json::from_msgpack(read_file(path)).get<Value>();
  } catch (const nlohmann::json::exception&) {
    throw Error(
        "the sampler service's file {} is damaged, or is of a later release; restore it, or remove "
        "it and submit the job again",
        path.string());
  }
}

}  // namespace dicemill
