#pragma once

#include <set>

#include "common/base/clock.hpp"
#include "common/client/client.hpp"
#include "common/client/farm_access.hpp"

namespace dicemill {

using Tags = std::vector<std::string>;

/// What a job asks of a farm's devices.
struct JobNeeds {
  /// For a job with variants that need these.
  static JobNeeds any_of(std::vector<Tags> variants, std::string what);

  /// What to throw if a private farm of these devices has none that fits.
  [[nodiscard]] InputError unmet_by(const DeviceOptions& devices) const;

  /// For messages: "this model", and "a CPU on a worker with --tag big".
  std::string what;
  std::string wanted;
  std::function<bool(const Tags& device)> fits;
  /// The kind of device of a private farm, as DeviceOptions names it.
  std::string private_device = {};
  /// A shared farm may yet get a device that does not refuse the job.
  bool waits_after_refusals = true;
};

/// How many ranges of this variant these workers can run at once.
std::uint64_t count_slots(const std::vector<wire::WorkerStatus>& workers,
                          const LocalVariant& variant);

/// A job's connection to its farm. It deals with what every kind of job treats alike: notices, a
/// pool in which no device fits, devices that refuse, and a private farm that has died.
class Submission {
 public:
  /// The access must outlive this.
  Submission(FarmAccess& access, JobNeeds needs);

  [[nodiscard]] Client& client() { return client_; }

  /// As `Client::next`. Throws an Error once no device can or will run the job.
  std::optional<FarmEvent> next(std::chrono::milliseconds timeout, int wake = -1);

  /// The worker's name and the id of each device that fits, and has not refused the job. Nothing if
  /// the broker does not answer.
  std::optional<std::vector<std::pair<std::string, std::string>>> usable_devices();

 private:
  void note_pool(const PoolChanged& pool);
  void note_refusal(const DeviceRefused& refusal);
  void complain_if_none_fits();

  FarmAccess& access_;
  JobNeeds needs_;
  std::shared_ptr<PrivateFarm> private_farm_;
  Client client_;
  std::set<std::pair<std::string, std::string>> refusers_;
  bool has_results_ = false;
  std::vector<Tags> offered_;
  /// While no device fits: when to say so, or the end of time once that is done.
  std::optional<TimePoint> complain_at_;
};

}  // namespace dicemill
