#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/messages/files.hpp"
#include "common/protocol/telemetry.hpp"
#include "common/protocol/token.hpp"

// What people and the sampler service say to each other. The broker only passes it on. Any call may
// be repeated without harm, so a caller that has no answer simply asks again.

namespace dicemill::wire {

/// From the service to the broker, which from then on sends it the calls.
struct Serve {
  ServiceStatus status;
};

/// Who has made a call. The broker fills this in.
struct Caller {
  Role role = Role::watch;
  std::uint64_t instance = 0;
  std::string person;
  bool keeps_farm = false;
  std::string version;
};

struct Call {
  /// The caller's own number, which the answer repeats.
  std::uint64_t call = 0;
  /// "submit", "put", "list", "get", "fetched" or "cancel".
  std::string action;
  /// A job's id. For "submit" and "put", a random text that tells this job from all others.
  std::string id;
  /// For "submit", the job's name. For "get", the file's.
  std::string name;
  std::vector<FileRef> files;
  std::vector<FileChunk> chunks;
  std::uint64_t offset = 0;
  Caller caller;
};

/// Among a submitted job's files: its run file, which has no rounds yet.
inline constexpr std::string_view kept_run_file = "job.run";

/// A job that the service keeps.
struct KeptJob {
  std::string id;
  std::string name;
  std::string person;
  /// "waiting", "running", "finished", "failed" or "cancelled".
  std::string state;
  /// Why it waits, how long it has run with no result, or why it failed.
  std::string reason;
  /// It failed through a mistake in the job.
  bool is_mistake = false;
  /// How a finished run ended: "converged".
  std::string status;
  /// In seconds since 1970.
  double submitted = 0;
  bool is_fetched = false;
  JobOutlook outlook;
};

struct Answer {
  std::uint64_t call = 0;
  /// Why nothing was done; empty if it was.
  std::string error;
  bool is_mistake = false;
  /// From the broker: no service is connected.
  bool is_unserved = false;
  std::vector<KeptJob> jobs;
  /// The pieces of a job's files that the next "put" should bring.
  std::vector<FileWanted> wanted;
  std::string bytes;
  /// As in the call.
  Caller caller;
};

/// Ids read "j1", "j2", ..., so that none is taken for a job's number in `status`.
inline bool is_kept_job_id(std::string_view text) {
  return text.size() > 1 && text.front() == 'j' &&
         text.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace dicemill::wire
