#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/log.hpp"
#include "sampler/audit/wrong_device.hpp"
#include "sampler/store/database.hpp"
#include "sampler/store/file_lock.hpp"
#include "sampler/store/records.hpp"
#include "sampler/store/spans.hpp"
#include "sampler/store/stored_job.hpp"

namespace dicemill {

/// A run's file. What is saved waits in memory for the next commit, so that short rounds share one
/// write to the disk, and a reader holds up nothing. The first commit migrates an older format.
/// Several threads may each load, save and commit the rounds of a point of their own.
class RunFile {
 public:
  /// Makes a new one, at `path` or else under a free name. The job's goal has its defaults.
  RunFile(const fs::path& path, const Job& job, const SourceFiles& sources);
  /// Throws an InputError if it is missing, in use, no run file, too new, or damaged.
  explicit RunFile(const fs::path& path);
  /// One with no path that vanishes with this, so that a run that is not kept can be taken back.
  RunFile();

  [[nodiscard]] const fs::path& path() const { return claim_.path; }

  // These see only what is committed, and throw an InputError if it is damaged.
  StoredJob load_job();
  std::optional<StoredRound> load_round(RoundKey key);
  /// It is final only if it ended under the goal that the run has now.
  std::optional<Result> load_result(std::size_t point);
  /// The point's last epoch; nothing if the point has not begun.
  std::optional<Epoch> load_epoch(std::size_t point);
  /// An epoch that comes after all the point's rounds, and has their latest result.
  Epoch load_next_epoch(const Job& job, std::size_t point);
  /// What the variants of a program have given in this point; empty if nothing.
  std::string load_comparisons(std::size_t point);
  std::vector<WrongDevice> load_set_aside();
  Calls load_calls();
  /// Where the run's clock stood when its last span ended.
  double load_clock();

  void save_goal(const Job& job);
  void save_epoch(std::size_t point, const Epoch& epoch);
  /// Whole or not, it replaces what was saved of that round.
  void save_round(RoundKey key, const Round& round, const RoundRecord& record,
                  const RoundCollector& collector);
  void save_estimates(RoundKey key, const std::vector<std::string>& names,
                      const std::vector<OutputEstimate>& estimates);
  void save_result(std::size_t point, const Result& result);
  /// They replace the point's earlier ones, unless they are empty.
  void save_comparisons(std::size_t point, std::string packed);
  void save_call(const std::string& key, const std::vector<double>& outputs);
  void save_set_aside(const WrongDevice& wrong);
  /// It replaces the device's span with the same beginning.
  void save_span(const Span& span);

  /// In each point, drops the first round that the device touched and all that came of it. Commits;
  /// throws an Error if a reader will not let it. Returns those rounds, by point.
  std::map<std::size_t, std::size_t> take_back(const DeviceName& device, const Log& tell);

  [[nodiscard]] bool has_new_rounds() const { return has_new_rounds_; }
  [[nodiscard]] bool is_commit_due() const { return Clock::now() >= next_commit_.load(); }
  /// Puts it off, and returns false, while a reader has the file locked. Throws an Error if the
  /// disk is full.
  bool commit();
  /// Commits just the calls, at once unless such commits have lately taken their share of the time.
  void commit_calls_if_due();
  /// Commits, and waits a good while for any reader.
  void flush(const Log& tell);
  /// Makes all that was saved ready to be loaded.
  void prepare_replay(const Log& tell);

 private:
  struct Write {
    const char* sql;
    std::vector<Cell> values;
  };

  /// Writes the calls, and whatever `write_more` adds. False while a reader has the file locked.
  bool commit_calls_with(const std::function<void()>& write_more);
  bool commit_patiently(const Log& tell);
  void save_proposal(const std::string& hash, const Round& round);

  // Closing the claim's descriptor would drop SQLite's locks, so it outlives the database.
  Claim claim_;
  Database database_;
  Goal goal_;
  /// A new file has nothing to load, and is spared the queries.
  bool is_new_ = false;
  bool has_new_rounds_ = false;
  std::set<std::string> proposals_;
  std::vector<Write> writes_;
  std::map<std::pair<double, DeviceName>, Span> spans_;
  std::map<std::size_t, std::string> comparisons_;
  Calls calls_;
  std::size_t waiting_bytes_ = 0;
  /// Where the writes of a round that is not whole begin, while they are the last.
  std::optional<std::size_t> snapshot_start_;
  RoundKey snapshot_key_;
  std::atomic<TimePoint> next_commit_;
  TimePoint next_commit_of_calls_;
  std::mutex mutex_;
};

}  // namespace dicemill
