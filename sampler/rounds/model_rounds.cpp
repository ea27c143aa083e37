#include "sampler/rounds/model_rounds.hpp"

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "common/protocol/host.hpp"
#include "sampler/rounds/fault_message.hpp"

namespace dicemill {
namespace {

/// So many devices are not all wrong, unless as many have been found right.
constexpr std::size_t too_many_wrong = 3;

JobNeeds needs_of_model(const FarmAccess& access, const CompiledModel& compiled) {
  return {"this model", "a CPU, or an OpenCL device that gives a CPU's results",
          [&compiled](const Tags& device) { return compiled.needs_for(device).has_value(); },
          access.devices.device};
}

}  // namespace

ModelRounds::ModelRounds(FarmAccess& access, const Job& job, const CompiledModel& compiled,
                         bool accounted)
    : FarmRounds(
          access, job,
          {.audited = access.token || access.devices.device != "cpu", .accounted = accounted},
          needs_of_model(access, compiled)),
      compiled_(compiled),
      auditor_(compiled, access.program, access.tell) {}

std::string ModelRounds::encode_round(const Round& round, RoundUse /*use*/) {
  return encode(round);
}

void ModelRounds::note_round(BatchId batch, OpenRound& open, std::string&& payload) {
  if (rules_.audited) open.payload = auditor_.queue().begin_round(batch, std::move(payload));
}

std::optional<Delivery> ModelRounds::next_of_any(std::chrono::milliseconds timeout, int wake) {
  auditor_.work();
  return FarmRounds::next_of_any(timeout, wake);
}

Delivery ModelRounds::deliver(const Round& /*round*/, RangeResult result) {
  if (rules_.audited) auditor_.queue().add(result, Clock::now(), needs_checks(result.device));
  return delivery_of(std::move(result));
}

std::string ModelRounds::describe(const ItemFailed& failure, const Round& round) const {
  return fmt::format("the model crashed or hung in {}, on {} ({}): {}",
                     describe_sample(model_, round, failure.item), failure.worker, failure.device,
                     failure.cause);
}

void ModelRounds::hear(const FarmEvent& event) {
  if (const auto* twin = std::get_if<RepeatedResult>(&event))
    auditor_.queue().add_repeat(twin->repeat);
  const auto* pool = std::get_if<PoolChanged>(&event);
  if (pool == nullptr) return;
  for (const Tags& device : pool->device_tags) {
    if (std::ranges::count(device, "opencl") > 0 && !std::exchange(has_seen_opencl_, true)) {
      if (const auto& obstacle = compiled_.cpu_only())
        access_.tell(fmt::format("note: {}; so this model runs on CPUs only", *obstacle));
    }
    const auto needs = compiled_.needs_for(device);
    if (needs && built_.insert(*needs).second)
      client().add_variant(job_, {*needs, compiled_.build(*needs).files});
  }
}

void ModelRounds::doubt(const Delivery& delivery, Range items, const std::string& complaint) {
  if (!needs_checks(delivery.device)) return;
  auditor_.queue().doubt({delivery.worker, delivery.device}, items, complaint);
}

bool ModelRounds::settle(std::chrono::milliseconds timeout) {
  catch_up();
  return auditor_.settle(timeout);
}

void ModelRounds::set_aside(const DeviceName& device) {
  if (!needs_checks(device.second) && device.first == host_name()) {
    throw InputError("this machine's CPU gave wrong results in this run; resume it on another");
  }
  if (!needs_checks(device.second)) return;
  set_aside_.insert(device);
  client().distrust(job_, device.first, device.second);
  cancel_rounds();  // its results for those may be on their way
}

bool ModelRounds::is_last_to_blame(const DeviceName& device) {
  if (!needs_checks(device.second)) return true;
  const std::size_t right = auditor_.confirmed().size();
  if (set_aside_.size() + 1 >= std::max(too_many_wrong, right + 1)) return true;
  if (right > 0) return false;
  const auto pool = submission().usable_devices();
  return pool && std::all_of(pool->begin(), pool->end(), [&](const DeviceName& other) {
           return other == device || set_aside_.contains(other);
         });
}

}  // namespace dicemill
