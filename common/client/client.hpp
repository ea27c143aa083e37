#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"
#include "common/client/events.hpp"
#include "common/client/time_report.hpp"
#include "common/protocol/telemetry.hpp"
#include "common/protocol/token.hpp"
#include "dicemill/channels.hpp"

namespace dicemill {

struct JobRules {
  /// Each range gives the same bytes on every device, so some are run twice to be compared.
  bool audited = false;
  /// Items have side effects: none is duplicated, or run again unless its worker is lost. One that
  /// kills its executor does not end the job, and a range need not be an aligned power of two.
  bool once = false;
  /// How often an item that fails is tried again. With `once` that is the caller's own task, and
  /// any retries allow a worker that yields for long to kill what it runs.
  std::uint64_t retries = 1;
  /// The caller will take the job's time sheets. Not with `once`.
  bool accounted = false;
  /// With `once`: a random number that the caller has stored. If this process is killed, another
  /// that opens a job with the same key gets the items that workers still run or have finished.
  std::uint64_t key = 0;
  /// The batches that an earlier process had submitted under this key, and not finished. Nothing
  /// runs until each is submitted again with its number and its inputs. Its `done` must have all of
  /// a delivered range or none of it: a worker can hand in only a whole range.
  std::vector<BatchId> earlier_batches;
};

/// What becomes of the items that are running when their job is halted.
enum class Halt : std::uint8_t { finish, terminate };

/// A job file's hints beat those from code, and `dicemill tune` beats both.
enum class HintSource : std::uint8_t { code, job_file };

/// One way to run a job, for the devices that have all of `needs` among their tags.
struct LocalVariant {
  std::vector<std::string> needs;
  /// Files on this machine, by the names under which the device gets them. They must stay as they
  /// are while the job is open.
  std::map<std::string, fs::path> files;
  /// A device runs a range on each of its threads, instead of one on all of them.
  bool per_core = false;
};

/// N items of work, which the farm hands out in ranges.
struct BatchRequest {
  /// Opaque to the farm; every device gets it once.
  std::string payload;
  std::uint64_t items = 0;
  /// Keeps a range's result small enough for one message.
  std::uint64_t largest_range = std::numeric_limits<std::uint64_t>::max();
  /// Ranges that an earlier attempt delivered, and that are not wanted again.
  std::vector<Range> done;
  /// None, or one for each item, which only the device that runs that item gets.
  std::vector<std::string> inputs;
  /// The caller's own number for it, if not 0. Then all of the job's batches need one each.
  BatchId number = 0;
};

/// Leaves out the numbers and the text that are out of the protocol's bounds.
wire::JobOutlook fit_for_the_wire(wire::JobOutlook outlook);

/// A submitter's connection to a farm. Not thread-safe. It outlives a broker restart, and its jobs
/// outlive a long time spent between calls to `next`.
class Client {
 public:
  /// Returns once the broker has welcomed us; throws an Error that names the cause otherwise.
  explicit Client(const Token& token);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Closes the jobs that are still open.
  ~Client();

  JobId open_job(const std::string& name, const JobRules& rules = {});
  /// Replaces the job's earlier hints of this source, at any time. Throws an InputError for a value
  /// that is out of range.
  void hint(JobId job, const Channels& channels, HintSource source);
  /// May be called at any time while the job is open. A device runs the variant that fits it with
  /// the most needs (the first added, in a tie), and keeps the one that it has loaded. None loads
  /// any before the job's first batch.
  void add_variant(JobId job, const LocalVariant& variant);
  /// A job may have several batches at once; older ones are served first. A batch with no item
  /// left to do yields no event.
  BatchId submit(JobId job, BatchRequest batch);
  /// Submits items that need no payload. While the job has many more under way, they wait a moment
  /// to share a batch with the next ones, unless its tasks are in latency mode.
  /// Returns the batch at whose end they now lie.
  BatchId gather(JobId job, std::span<const std::string> inputs);
  /// For those who watch the farm. Cheap to call often: `describe` is asked twice a second at most.
  void tell_progress(JobId job, const std::function<wire::JobOutlook()>& describe);
  /// No more of the job's items begin. Those that have ended are delivered, and then a JobHalted.
  void halt(JobId job, Halt how);
  /// Drops what is left of a batch, unread results included. Not in a job whose items run once.
  void cancel_batch(JobId job, BatchId batch);

  /// Drops the job's remaining work, running ranges and unread events included.
  void close_job(JobId job);
  /// The device gets no more of this job, and for a while none of any other. Results that it has
  /// sent already are still delivered; to be rid of those, go on in a new job.
  void distrust(JobId job, const std::string& worker, const std::string& device);

  /// Those of our own version. Waits a few seconds at most, and returns none if the broker does not
  /// answer.
  std::vector<wire::WorkerStatus> workers();

  /// Those of accounted jobs that have come in. A job's last follows its end: `patience` is how
  /// long to wait for that. Never throws.
  std::vector<TimeReport> take_time_reports(std::chrono::milliseconds patience = {});

  /// Waits for the next event; returns nothing at the timeout, or once `wake` (a descriptor) is
  /// readable. Throws an Error if the farm refuses us. Workers keep the result of a job that runs
  /// once until the call after the one that returned it, so it must be stored by then.
  std::optional<FarmEvent> next(std::chrono::milliseconds timeout, int wake = -1);

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace dicemill
