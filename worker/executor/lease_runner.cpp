#include "worker/executor/lease_runner.hpp"

#include <algorithm>

#include "common/base/clock.hpp"
#include "programs/load.hpp"

namespace dicemill {

LoadedJob::LoadedJob(const wire::LoadJob& order, const fs::path& cache, RunnerLoader load)
    : device_(order.device), load_(std::move(load)) {
  std::map<std::string, ShippedFile> shipped;
  for (const auto& file : order.files) {
    files_[file.name] = cache / file.hash;
    shipped[file.name] = {cache / file.hash, file.executable};
  }
  if (files_.contains(manifest_name)) folder_.emplace(shipped);
}

std::unique_ptr<Runner> LoadedJob::make_runner(ProgramContext place) const {
  if (!folder_) return load_(device_, files_);
  place.device = device_;
  place.folder = folder_->make_copy(place.copy);
  return load_program(read_file(files_.at(manifest_name)), place);
}

void LeaseRunner::load() {
  if (!runner_) runner_ = job_.make_runner(place_);
}

wire::Message LeaseRunner::run(wire::Lease lease, const Payload& payload) {
  try {
    return compute(lease, payload);
  } catch (const RangeCancelled&) {
    return wire::LeaseReturned{lease.job, lease.lease, lease.device};
  } catch (const ItemError& error) {
    return wire::LeaseCrashed{lease.job, lease.lease, lease.device, error.what(), {error.item}};
  } catch (const std::exception& error) {
    return wire::JobRefused{lease.job, lease.device, error.what()};
  }
}

wire::LeaseDone LeaseRunner::compute(wire::Lease& lease, const Payload& payload) {
  const TimePoint asked = Clock::now();
  load();
  const double loading_seconds = in_seconds(Clock::now() - asked);
  if (batch_ != lease.batch) runner_->set_batch(payload ? *payload : std::string_view());
  batch_ = lease.batch;
  runner_->set_inputs(std::move(lease.inputs));

  const TimePoint start = Clock::now();
  Outcome outcome = runner_->run(lease.range);
  const double elapsed = in_seconds(Clock::now() - start);
  // A runner may also count the loading that it did for an earlier lease, which then failed.
  outcome.loading_seconds = std::min(outcome.loading_seconds, elapsed);
  const double seconds = elapsed - outcome.loading_seconds;
  corrupted_ = outcome.spoiled;
  if (outcome.result.size() > wire::largest_blob) {
    throw Error("a result is larger than the limit of {} MiB", wire::largest_blob >> 20U);
  }
  return {lease.job,
          lease.lease,
          lease.device,
          std::move(outcome.result),
          seconds,
          outcome.items_left,
          loading_seconds + outcome.loading_seconds};
}

}  // namespace dicemill
