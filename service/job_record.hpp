#pragma once

#include <cstdint>
#include <string>

#include "common/protocol/messages/service.hpp"

namespace dicemill {

/// What the service stores of a job. One that has not ended is stored as waiting.
struct JobRecord {
  [[nodiscard]] bool has_ended() const { return job.state != "waiting"; }
  /// Whether it may be dropped to make room.
  [[nodiscard]] bool is_done_with() const { return job.is_fetched || job.state == "cancelled"; }

  /// The state folder's format, which every later release must read.
  int format = 1;
  /// The N of its id, jN.
  std::uint64_t number = 0;
  /// The submitter's random text, by which a repeated call finds the job.
  std::string key;
  wire::KeptJob job;
  /// In the FileStore: its run file as it was submitted, and the list of its other files.
  wire::FileRef run_file;
  wire::FileRef file_list;
};

}  // namespace dicemill
