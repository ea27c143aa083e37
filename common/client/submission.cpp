#include "common/client/submission.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/text.hpp"
#include "common/protocol/messages/submitters.hpp"

namespace dicemill {
namespace {

// A private worker joins a moment after we do, and names its devices one by one.
constexpr auto time_for_private_devices = std::chrono::seconds(1);

std::string describe_need(const Tags& needs) {
  std::string kind = "a CPU";
  std::string tags;
  for (const std::string& need : needs) {
    if (need == "opencl") kind = "an OpenCL device";
    if (need != "cpu" && need != "opencl") tags += " --tag " + printable(shell_word(need));
  }
  return tags.empty() ? kind : fmt::format("{} on a worker with{}", kind, tags);
}

}  // namespace

JobNeeds JobNeeds::any_of(std::vector<Tags> variants, std::string what) {
  std::vector<std::string> choices(variants.size());
  std::transform(variants.begin(), variants.end(), choices.begin(), describe_need);
  return {std::move(what), fmt::format("{}", fmt::join(choices, ", or ")),
          [all = std::move(variants)](const Tags& device) {
            return std::any_of(all.begin(), all.end(),
                               [&](const Tags& needs) { return wire::meets(device, needs); });
          }};
}

InputError JobNeeds::unmet_by(const DeviceOptions& devices) const {
  return InputError("this job needs {}, which this run lacks; {}run it on a farm (--farm)", wanted,
                    devices.device.empty() ? "" : "drop --device, or ");
}

std::uint64_t count_slots(const std::vector<wire::WorkerStatus>& workers,
                          const LocalVariant& variant) {
  std::uint64_t slots = 0;
  for (const auto& worker : workers) {
    for (const auto& device : worker.devices) {
      if (wire::meets(device.tags, variant.needs))
        slots += variant.per_core && device.id == "cpu" ? device.threads : 1;
    }
  }
  return slots;
}

Submission::Submission(FarmAccess& access, JobNeeds needs)
    : access_(access),
      needs_(std::move(needs)),
      private_farm_(access.token ? nullptr : access.private_farm(needs_.private_device)),
      client_(access.token ? *access.token : private_farm_->token()) {}

std::optional<FarmEvent> Submission::next(std::chrono::milliseconds timeout, int wake) {
  auto event = client_.next(timeout, wake);
  if (!event) {
    if (private_farm_) private_farm_->check_alive();
  } else if (const auto* notice = std::get_if<Notice>(&*event)) {
    access_.tell(notice->text);
  } else if (const auto* pool = std::get_if<PoolChanged>(&*event)) {
    note_pool(*pool);
  } else if (const auto* refusal = std::get_if<DeviceRefused>(&*event)) {
    note_refusal(*refusal);
  } else {
    has_results_ |= std::holds_alternative<RangeResult>(*event);
  }
  complain_if_none_fits();
  return event;
}

void Submission::note_pool(const PoolChanged& pool) {
  offered_ = pool.device_tags;
  if (std::any_of(offered_.begin(), offered_.end(), needs_.fits)) {
    complain_at_.reset();
  } else if (!private_farm_) {
    if (!complain_at_) complain_at_ = Clock::now();
  } else if (!offered_.empty()) {
    complain_at_ = Clock::now() + time_for_private_devices;
  }
}

void Submission::complain_if_none_fits() {
  if (!complain_at_ || Clock::now() < *complain_at_) return;
  if (private_farm_) throw needs_.unmet_by(access_.devices);
  complain_at_ = TimePoint::max();
  access_.tell(fmt::format("{}; waiting for {} (`dicemill worker`)",
                           offered_.empty() ? "the farm has no workers" : "no worker fits this job",
                           needs_.wanted));
}

void Submission::note_refusal(const DeviceRefused& refusal) {
  refusers_.emplace(refusal.worker, refusal.device);
  const std::string text = fmt::format("{} on {} cannot run {}: {}", refusal.device, refusal.worker,
                                       needs_.what, refusal.reason);
  if (private_farm_ || (!needs_.waits_after_refusals && !has_results_)) {
    const auto left = usable_devices();
    if (left && left->empty()) {
      throw Error("{}{}", private_farm_ ? "" : "no worker can run the job: ", text);
    }
  }
  access_.tell(text);
}

std::optional<std::vector<std::pair<std::string, std::string>>> Submission::usable_devices() {
  const std::vector<wire::WorkerStatus> workers = client_.workers();
  if (workers.empty()) return std::nullopt;
  std::vector<std::pair<std::string, std::string>> usable;
  for (const auto& worker : workers) {
    for (const auto& device : worker.devices) {
      if (needs_.fits(device.tags) && !refusers_.contains({worker.name, device.id}))
        usable.emplace_back(worker.name, device.id);
    }
  }
  return usable;
}

}  // namespace dicemill
