#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/clock.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill {

/// A worker's jobs whose items have side effects. It stands between the broker and the executors,
/// and owns no socket or clock.
///
/// An executor gets one item at a time for each thread, or a bundle of quick ones with a close
/// deadline for beginning them. So it is known which items have begun, even if the executor is
/// stopped: the others can go back, and an executor's death costs only those that ran. Leases
/// outlast sessions, and their results are kept until the broker releases them.
class RunOnceJobs {
 public:
  /// Whether the broker knows one of these jobs by this number now.
  [[nodiscard]] bool has(wire::JobId number) const;
  /// Whether this is a local id: one by which executors know these jobs, in every session.
  [[nodiscard]] static bool is_local(wire::JobId id) { return id >= first_local_id; }
  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  [[nodiscard]] wire::KeptJobs keys() const;
  [[nodiscard]] bool holds_leases() const;
  /// Whether it holds leases that no broker has asked for in this session.
  [[nodiscard]] bool awaits_claims() const;

  /// The job has a key, and its files are in the cache.
  void load(const wire::LoadJob& order);
  /// An AskClaims, an EndedJobs, or any message about a job that it `has`.
  void hear_broker(wire::Message message, TimePoint now);
  /// An answer about a local job.
  void hear_executor(wire::Message message);
  void lend(const std::string& device, unsigned threads) { threads_[device] = threads; }
  /// No more items begin, until the broker asks for claims.
  void end_session(TimePoint now);

  /// Starts items, and hands back those that have waited too long. Call it after any other call,
  /// and only once all answers that executors gave by `now` have been passed in.
  void advance(TimePoint now);
  [[nodiscard]] TimePoint deadline() const;
  std::vector<wire::Message> take_reports() { return std::exchange(reports_, {}); }
  /// Messages for the devices, in the form that a broker would send.
  std::vector<wire::Message> take_orders() { return std::exchange(orders_, {}); }

 private:
  static constexpr wire::JobId first_local_id = wire::JobId{1} << 63U;

  /// A job on one device.
  struct Copy {
    wire::JobId local = 0;
    std::vector<std::string> contents;
    bool is_loaded = false;
    /// The broker is waiting for a JobLoaded.
    bool is_awaited = false;
  };
  /// A lease that has not ended. Its items run in order.
  struct Work {
    /// How many items have begun. It is right only once `begin_by` has passed or the executor has
    /// ended.
    [[nodiscard]] std::uint64_t begun() const { return done + (running ? 1 : 0); }

    wire::Lease lease;
    wire::JobId local = 0;
    /// When its unbegun items go back.
    TimePoint due;
    std::uint64_t done = 0;
    /// The executor's number for the items that it has, and until when it may begin them.
    std::optional<wire::LeaseId> running;
    TimePoint begin_by;
    /// How many items the executor was given, including those that are done.
    std::uint64_t given = 0;
    bool is_released = false;
    wire::LeaseDone total;
  };
  struct Ended {
    wire::Claim claim;
    wire::Message answer;
  };
  struct Job {
    [[nodiscard]] bool holds_leases() const { return !works.empty() || !ended.empty(); }

    /// The broker's number for the job, if it has given one in this session.
    std::optional<wire::JobId> number;
    TimePoint kept_until;
    bool is_halted = false;
    std::map<std::string, Copy> copies;
    /// Its local ids, including those from before its files changed.
    std::vector<wire::JobId> locals;
    /// The broker sends each once, and a device may load the job later.
    std::map<wire::BatchId, wire::OpenBatch> batches;
    std::list<Work> works;
    std::map<wire::LeaseId, Ended> ended;
  };
  using Jobs = std::map<std::uint64_t, Job>;

  void take(Job& job, wire::Lease lease, TimePoint now);
  void claim(const wire::AskClaims& question);
  void release(Job& job, const std::vector<wire::LeaseId>& leases);
  void halt(Job& job, bool terminate);
  void close(Jobs::iterator job);
  void refuse(Job& job, wire::JobRefused refusal);
  void end_item(Job& job, wire::LeaseId item, wire::Message answer);

  void start_items(Work& work, TimePoint now);
  /// Gives back the items that have not begun.
  void shorten(Job& job, Work& work);
  /// Reports the end of a lease that has no running or waiting items. `crash` is how its last item
  /// died.
  void finish(Job& job, std::list<Work>::iterator work, std::optional<std::string> crash = {});
  void order_all(const Job& job, const wire::Message& message);
  void report(const Job& job, wire::Message message);

  Jobs jobs_;
  std::map<std::string, unsigned> threads_;
  wire::JobId last_local_ = first_local_id;
  wire::LeaseId last_item_ = 0;
  std::vector<wire::Message> reports_;
  std::vector<wire::Message> orders_;
};

}  // namespace dicemill
