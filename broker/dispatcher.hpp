#pragma once

#include <optional>

#include "broker/actions.hpp"
#include "broker/farm_state.hpp"

namespace dicemill {

/// The half of the Scheduler that decides which device runs what. Messages about a job or a lease
/// that is no more are normal, since they cross with its end, and are passed over.
class Dispatcher {
 public:
  Dispatcher(FarmState& farm, action::List& actions) : farm_(farm), actions_(actions) {}

  void open_job(const PeerId& submitter, const wire::OpenJob& opening, TimePoint now);
  void add_variant(const PeerId& submitter, wire::AddVariant variant);
  void submit(const PeerId& submitter, wire::Submit batch);
  void credit(const PeerId& submitter, const wire::ResultsTaken& taken);
  void close_job(const PeerId& submitter, const wire::CloseJob& closing);
  /// Stops leasing the jobs of a submitter that cannot be reached.
  void orphan_jobs(const PeerId& submitter);
  void remove_submitter(const PeerId& submitter, const std::string& why);

  void add_device(const PeerId& worker, wire::AddDevice device);
  void loaded(const PeerId& worker, const wire::JobLoaded& report);
  void refused(const PeerId& worker, const wire::JobRefused& report);
  void finished(const PeerId& worker, wire::LeaseDone report);
  void returned(const PeerId& worker, const wire::LeaseReturned& report);
  void crashed(const PeerId& worker, const wire::LeaseCrashed& report);
  void remove_worker(const PeerId& worker, const std::string& why);

 private:
  [[nodiscard]] std::optional<wire::JobId> find_job(const PeerId& submitter,
                                                    wire::JobId submitted_as) const;
  Assignment* find_assignment(wire::JobId job, const DeviceKey& key);
  std::optional<LeaseState> end_lease(const DeviceKey& key, wire::LeaseId lease);
  Backlog& backlog_of(const LeaseState& lease);
  [[nodiscard]] const std::string& name_of(const PeerId& worker) const;
  void drop_job(wire::JobId id, const std::string& why);
  void send(const PeerId& peer, wire::Message message);

  void assign(wire::JobId id, const DeviceKey& key);
  void assign_all(wire::JobId id);
  void fill(const DeviceKey& key, std::size_t depth);
  void fill_all();
  bool lease(const DeviceKey& key, DeviceState& device);

  FarmState& farm_;
  action::List& actions_;
  wire::JobId last_job_ = 0;
  wire::LeaseId last_lease_ = 0;
};

}  // namespace dicemill
