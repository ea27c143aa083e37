#pragma once

#include <map>
#include <optional>
#include <vector>

#include "common/base/os/files.hpp"
#include "common/base/range_set.hpp"
#include "common/protocol/messages.hpp"
#include "dicemill/channels.hpp"

namespace dicemill {

/// What a submitter has asked for and not yet got. The broker keeps nothing across sessions, so
/// this is the record that counts.
class OpenJobs {
 public:
  void open(const wire::OpenJob& opening);
  void close(wire::JobId job) { jobs_.erase(job); }
  [[nodiscard]] bool is_open(wire::JobId job) const { return jobs_.contains(job); }
  [[nodiscard]] bool is_audited(wire::JobId job) const {
    return is_open(job) && jobs_.at(job).opening.audited;
  }
  [[nodiscard]] bool runs_once(wire::JobId job) const {
    return is_open(job) && jobs_.at(job).opening.once;
  }

  /// The job must be open. `paths` are the variant's files by hash.
  void add(const wire::AddVariant& variant, std::map<std::string, fs::path> paths);
  void add(wire::Submit batch);
  void add(const wire::SetHints& hints) { jobs_.at(hints.job).hints[hints.from_job_file] = hints; }
  void add(const wire::Distrust& verdict) { jobs_.at(verdict.job).distrusted.push_back(verdict); }
  void add(const wire::HaltJob& order) { jobs_.at(order.job).halt = order; }

  /// False if the batch was not open.
  bool close_batch(wire::JobId job, wire::BatchId batch);

  /// Whether a result counts: it does only if none of its items has counted before.
  bool accept(const wire::Result& result);
  /// Notes that a result was used. Returns credit for the broker, once it is worth a message.
  std::optional<wire::ResultsTaken> take(wire::JobId job, std::uint64_t weight);
  /// Returns the credit that we hold, for which a narrower window may be waiting.
  std::optional<wire::ResultsTaken> follow(const wire::HintsInForce& news);
  /// Whether an open job's results are in latency mode.
  [[nodiscard]] bool awaits_quick_results() const;
  /// The job must be open. Whether its tasks are in latency mode, and how many have no result yet.
  [[nodiscard]] bool is_urgent(wire::JobId job) const;
  [[nodiscard]] std::uint64_t items_out(wire::JobId job) const { return jobs_.at(job).items_out; }

  [[nodiscard]] std::optional<fs::path> find_file(const wire::FileWanted& wanted) const;
  /// What to tell the broker in a new session, which starts with no credit owed.
  [[nodiscard]] std::vector<wire::Message> restate();

 private:
  struct OpenBatch {
    wire::Submit request;
    RangeSet missing;
  };
  struct Entry {
    /// Its `batches` are those of an earlier process that we have yet to submit.
    wire::OpenJob opening;
    std::optional<wire::HaltJob> halt;
    /// By `from_job_file`.
    std::map<bool, wire::SetHints> hints;
    std::vector<wire::Distrust> distrusted;
    std::vector<wire::AddVariant> variants;
    std::map<std::string, fs::path> paths;
    std::map<wire::BatchId, OpenBatch> batches;
    std::uint64_t credit = 0;
    std::uint64_t items_out = 0;
    Channels channels;
  };

  std::map<wire::JobId, Entry> jobs_;
};

}  // namespace dicemill
