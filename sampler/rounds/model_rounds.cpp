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

}  // namespace

ModelRounds::ModelRounds(const Job& job, const CompiledModel& compiled, const Token& token,
                         PrivateFarm* own_farm, const fs::path& program, int wake, Log tell,
                         bool accounted)
    : FarmRounds(job, {.audited = own_farm == nullptr, .accounted = accounted}, token, own_farm,
                 wake, std::move(tell)),
      compiled_(compiled),
      auditor_(compiled, program, tell_) {}

void ModelRounds::equip_job() {
  for (const auto& [worker, device] : set_aside_) client_.distrust(job_, worker, device);
  for (const auto& needs : built_) client_.add_variant(job_, {needs, compiled_.build(needs).files});
}

void ModelRounds::submit_round() {
  const std::string payload = encode(*round_);
  submit(payload, round_->wants_values);
  if (rules_.audited) auditor_.book().begin_round(batch_, payload);
}

std::optional<Delivery> ModelRounds::next(std::chrono::milliseconds timeout) {
  auditor_.work();
  auto event = next_event(timeout);
  if (!event) return std::nullopt;
  if (RangeResult* done = take_result(*event)) {
    if (rules_.audited) auditor_.book().add(*done, Clock::now(), needs_checks(done->device));
    return Delivery{done->range, std::move(done->result), done->worker, done->device,
                    done->compute_seconds};
  }
  const JobId job = job_;
  std::visit([this](const auto& other) { handle(other); }, *event);
  if (job_ != job) submit_round();
  return std::nullopt;
}

void ModelRounds::doubt(const Delivery& delivery, Range items, const std::string& complaint) {
  if (!needs_checks(delivery.device)) return;
  auditor_.book().doubt({delivery.worker, delivery.device}, items, complaint);
}

bool ModelRounds::settle(std::chrono::milliseconds timeout) {
  if (!rules_.audited) return true;
  // Twins that have come meanwhile. Whatever round was under way is given up.
  while (const auto event = client_.next({})) {
    if (std::holds_alternative<ItemFailed>(*event)) continue;
    std::visit([this](const auto& other) { handle(other); }, *event);
  }
  return auditor_.settle(timeout);
}

void ModelRounds::set_aside(const DeviceName& device) {
  if (!needs_checks(device.second) && device.first == host_name()) {
    throw InputError("this machine's CPU gave wrong results in this run; resume it on another");
  }
  if (!needs_checks(device.second)) return;
  set_aside_.insert(device);
  client_.distrust(job_, device.first, device.second);
  is_stale_ = true;
}

bool ModelRounds::is_last_to_blame(const DeviceName& device) {
  if (!needs_checks(device.second)) return true;
  const std::size_t right = auditor_.confirmed().size();
  if (set_aside_.size() + 1 >= std::max(too_many_wrong, right + 1)) return true;
  if (right > 0) return false;
  const auto pool = client_.devices();
  return !pool.empty() && std::all_of(pool.begin(), pool.end(), [&](const DeviceName& other) {
    return other == device || set_aside_.contains(other) || refusers_.contains(other);
  });
}

void ModelRounds::handle(const PoolChanged& pool) {
  bool any_fits = false;
  for (const auto& tags : pool.device_tags) {
    const auto needs = compiled_.needs_for(tags);
    if (!needs) continue;
    any_fits = true;
    has_cpu_ |= needs->front() == "cpu";
    if (!rules_.audited && needs_checks(needs->front())) {
      rules_.audited = true;
      reopen_job();
    }
    if (built_.insert(*needs).second)
      client_.add_variant(job_, {*needs, compiled_.build(*needs).files});
  }
  if (own_farm_ != nullptr) {
    if (any_fits || pool.device_tags.empty()) return;
    throw InputError("this OpenCL device cannot run the model as a CPU would; use --device cpu");
  }
  if (!any_fits && !is_waiting_) {
    tell_(pool.device_tags.empty() ? "the farm has no workers; waiting for one (`dicemill worker`)"
                                   : "no device in the farm can run this model; waiting for a CPU");
  }
  is_waiting_ = !any_fits;
}

void ModelRounds::handle(const DeviceRefused& refusal) {
  const std::string text = fmt::format("{} on {} cannot run this model: {}", refusal.device,
                                       refusal.worker, refusal.reason);
  if (own_farm_ != nullptr && (!has_cpu_ || refusal.device == "cpu")) throw Error("{}", text);
  refusers_.insert({refusal.worker, refusal.device});
  tell_(text);
}

void ModelRounds::handle(const ItemFailed& failure) const {
  throw Error("the model crashed or hung in {}, on {} ({}): {}",
              describe_sample(model_, *round_, failure.item), failure.worker, failure.device,
              failure.cause);
}

}  // namespace dicemill
