#pragma once

#include <map>
#include <set>

#include "common/protocol/transport/file_transfer.hpp"
#include "service/job_store.hpp"

namespace dicemill {

/// The jobs whose files are still coming in. None of this outlasts the process: a submitter then
/// offers its job again.
class Uploads {
 public:
  explicit Uploads(JobStore& store) : store_(store) {}

  /// Takes a "submit" or a "put". Returns the job once it is stored, and else adds the pieces that
  /// are still wanted to the answer. Throws an Error if the job cannot be taken.
  const JobRecord* take(const wire::Call& call, wire::Answer& answer);
  /// Forgets those whose submitters have gone quiet.
  void expire(TimePoint now);

 private:
  struct Upload {
    Upload(FileStore& file_store, const wire::Call& offer);
    Upload(const Upload&) = delete;
    Upload& operator=(const Upload&) = delete;
    ~Upload();

    FileStore& store;
    std::string name;
    std::vector<wire::FileRef> files;
    FileFetcher fetcher;
    std::set<std::string> missing;
    TimePoint heard;
  };

  void begin(const std::string& key, const wire::Call& offer);
  const JobRecord& finish(const std::string& key, Upload& upload, const std::string& person);

  JobStore& store_;
  std::map<std::string, Upload> open_;
};

}  // namespace dicemill
