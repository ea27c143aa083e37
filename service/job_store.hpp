#pragma once

#include <map>
#include <set>

#include "common/base/log.hpp"
#include "service/file_store.hpp"
#include "service/job_record.hpp"

namespace dicemill {

/// Whether a file of this name in a job's run folder is part of its result.
inline bool is_result_file(const std::string& name) {
  return name == wire::kept_run_file || name == std::string(wire::kept_run_file) + "-journal";
}

/// The service's state folder. Each change is on the disk when its call returns; if it cannot be,
/// the call throws an Error and changes nothing.
class JobStore {
 public:
  /// It holds at most so many, whatever their size.
  static constexpr std::size_t most_jobs = 20'000;

  /// Creates the folder if it is missing. Throws an Error if another service holds it.
  JobStore(const fs::path& folder, std::uint64_t most_bytes, Log log);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  /// A random number that stays the same for this folder.
  [[nodiscard]] std::uint64_t instance() const { return instance_; }
  [[nodiscard]] FileStore& files() { return files_; }
  /// Where a job keeps its run file. The job may put anything there.
  [[nodiscard]] fs::path run_folder(std::uint64_t number) const;

  /// By their numbers. A failure's reason is cut to its first line.
  [[nodiscard]] const std::map<std::uint64_t, JobRecord>& jobs() const { return jobs_; }
  /// What is known of the jobs that could not be read at the start, while their records are there.
  [[nodiscard]] std::map<std::uint64_t, wire::KeptJob> unreadable() const;
  [[nodiscard]] std::uint64_t last_number() const { return last_number_; }
  /// Throws an InputError that says what may have become of it.
  [[nodiscard]] const JobRecord& find(const std::string& id) const;
  [[nodiscard]] const JobRecord* find_by_key(const std::string& key) const;
  /// With the whole of its reason.
  [[nodiscard]] JobRecord read_whole(std::uint64_t number) const;

  /// Its files are in the FileStore. Gives it its number and its id.
  const JobRecord& add(JobRecord record);
  void replace(const JobRecord& record);
  /// Once a job has ended and nothing of it runs: keeps only its run file.
  void tidy(std::uint64_t number);

  /// Drops unused files, and jobs that were fetched or cancelled, until all fits with one more job.
  /// Returns false if that is not enough.
  bool make_room();
  /// The bytes that cannot be dropped.
  [[nodiscard]] std::uint64_t bytes_needed() const;
  [[nodiscard]] std::uint64_t most_bytes() const { return most_bytes_; }

 private:
  [[nodiscard]] fs::path record_file(std::uint64_t number) const;
  void load(const fs::path& file);
  void remember(JobRecord record);
  /// Removes all but its result from its folder, and counts that.
  void measure(std::uint64_t number);
  void drop(std::uint64_t number);

  Descriptor lock_;
  fs::path folder_;
  std::uint64_t most_bytes_;
  Log log_;
  std::uint64_t instance_;
  FileStore files_;
  std::map<std::uint64_t, JobRecord> jobs_;
  std::set<std::uint64_t> unreadable_;
  std::map<std::string, std::uint64_t> numbers_by_key_;
  std::uint64_t last_number_ = 0;
  /// The room that each tidied job takes, and that all do.
  std::map<std::uint64_t, std::uint64_t> sizes_;
  std::uint64_t result_bytes_ = 0;
};

}  // namespace dicemill
