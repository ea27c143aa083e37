#pragma once

#include <map>
#include <vector>

#include "broker/scheduler/actions.hpp"
#include "broker/telemetry/device_account.hpp"

namespace dicemill {

/// Tells the submitter of each `accounted` job where the devices' time went. It only watches. An
/// event costs it a look at the workers that it concerns; only a tick, and the start and the end
/// of a batch, concern them all.
class Accountant {
 public:
  Accountant(const FarmState& farm, action::List& actions) : farm_(farm), actions_(actions) {}

  // Before the Dispatcher acts on a worker's message.
  void heard_from(const PeerId& worker);
  void finished(const PeerId& worker, const wire::LeaseDone& report);

  /// After each event, when its actions are known.
  void end_step(bool is_tick);

 private:
  struct Entry {
    DeviceAccount account;
    /// Its leases go on with these while it drains.
    std::uint64_t threads = 0;
    /// A device counts only once the job has a variant for it, but then from the start.
    bool fits = false;
  };
  struct Book {
    TimePoint opened;
    wire::JobId submitted_as = 0;
    PeerId submitter;
    /// The oldest open batch or, if `is_between_batches`, the lowest number that it may get.
    wire::BatchId batch = 0;
    bool is_between_batches = true;
    std::map<DeviceKey, Entry> devices;
    std::vector<wire::TimeSpan> unsent;
  };

  [[nodiscard]] double age_of(const Book& book) const {
    return in_seconds(farm_.now - book.opened);
  }
  void open_books();
  void note_concerned_workers(bool is_tick);
  void follow_batches(wire::JobId id, Book& book);
  void follow_worker(wire::JobId id, Book& book, const PeerId& worker);
  void follow_device(wire::JobId id, Book& book, const DeviceKey& key, const DeviceState& device);
  void cut_long_spans(Book& book);
  void close_entry(Book& book, Entry& entry, bool has_left);
  void send(Book& book, bool is_last);

  const FarmState& farm_;
  action::List& actions_;
  wire::JobId last_job_seen_ = 0;
  std::map<wire::JobId, Book> books_;
  /// Those whose devices the event at hand may have changed.
  std::vector<PeerId> concerned_;
};

}  // namespace dicemill
