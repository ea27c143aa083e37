#include "sampler/farm_runner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "kernels/layout.hpp"
#include "protocol/host.hpp"
#include "protocol/messages.hpp"
#include "sampler/fault_message.hpp"

namespace dicemill {
namespace {

constexpr std::uint64_t comfortable_reply_bytes = 4 << 20;
/// So many devices are not all wrong, unless as many have been found right.
constexpr std::size_t too_many_wrong = 3;

/// A range that is short enough whatever the strands' lengths, as those of boxes are uneven.
std::uint64_t range_over_any_strands(const Shape& shape, const Round& round) {
  // Few samples fill few bins. The reply would pass the protocol's limit only if each tallied in
  // sixty times as many as this.
  constexpr std::uint64_t tallies_per_sample = 255;
  const std::uint64_t few =
      comfortable_reply_bytes / ((shape.outputs + tallies_per_sample) * sizeof(SlotSum));
  const std::uint64_t strand_bytes = shape.slots * sizeof(SlotSum);
  if (3 * strand_bytes > wire::largest_blob) return few;

  // No longer than any run of this many strands, it touches at most one more.
  const std::size_t run = std::max<std::size_t>(comfortable_reply_bytes / strand_bytes, 1);
  std::uint64_t shortest = round.samples();
  std::uint64_t length = 0;
  for (std::size_t i = 0; i < round.strands.size(); ++i) {
    length += round.strands[i].samples - (i >= run ? round.strands[i - run].samples : 0);
    if (i + 1 >= run) shortest = std::min(shortest, length);
  }
  return std::max(shortest, few);
}

/// The largest range whose reply stays small, or at least holds no more than two strands' sums.
std::uint64_t largest_range(const Shape& shape, const Round& round) {
  if (round.wants_values) {
    return std::max<std::uint64_t>(comfortable_reply_bytes / (shape.outputs * sizeof(double)), 1);
  }
  const std::uint64_t strands = comfortable_reply_bytes / (shape.slots * sizeof(SlotSum));
  if (strands >= round.strands.size()) return round.samples();
  // Ranges are aligned, so none this long straddles the start of a strand.
  std::uint64_t starts = 0;
  std::uint64_t start = 0;
  for (const Strand& strand : round.strands) starts |= std::exchange(start, start + strand.samples);
  if (starts == 0) return round.samples();
  return std::max(
      (std::uint64_t{1} << std::countr_zero(starts)) * std::max<std::uint64_t>(strands, 1),
      range_over_any_strands(shape, round));
}

}  // namespace

FarmRunner::FarmRunner(const Job& job, const CompiledModel& compiled, const Token& token,
                       PrivateFarm* own_farm, const fs::path& program, int wake, Log tell)
    : name_(job.name),
      model_(job.model),
      compiled_(compiled),
      shape_(Layout(job.model).shape),
      own_farm_(own_farm),
      wake_(wake),
      tell_(std::move(tell)),
      auditor_(compiled, program, tell_),
      is_audited_(own_farm == nullptr),
      client_(token),
      job_(client_.open_job(job.name, {is_audited_})) {}

void FarmRunner::start(const Round& round, const std::vector<Range>& done) {
  if (is_cancelled_) return;
  // The farm would finish an abandoned round first; only closing its job drops it.
  if (done_.size() < items_ || is_stale_) reopen_job();
  round_ = &round;
  items_ = round.samples();
  done_ = {};
  for (const Range range : done) done_.add(range);
  submit_round();
}

void FarmRunner::reopen_job() {
  client_.close_job(job_);
  job_ = client_.open_job(name_, {is_audited_});
  is_stale_ = false;
  for (const auto& [worker, device] : set_aside_) client_.distrust(job_, worker, device);
  for (const auto& needs : built_) client_.add_variant(job_, {needs, compiled_.build(needs).files});
}

void FarmRunner::submit_round() {
  const std::string payload = encode(*round_);
  batch_ = client_.submit(job_, {.payload = payload,
                                 .items = items_,
                                 .largest_range = largest_range(shape_, *round_),
                                 .done = done_.ranges()});
  if (is_audited_) auditor_.book().begin_round(batch_, payload);
}

std::optional<Delivery> FarmRunner::next(std::chrono::milliseconds timeout) {
  auditor_.work();
  auto event = client_.next(timeout, wake_);
  if (!event) {
    if (own_farm_ != nullptr) own_farm_->check_alive();
    return std::nullopt;
  }
  auto* done = std::get_if<RangeResult>(&*event);
  if (done != nullptr && done->job == job_ && done->batch == batch_) {
    done_.add(done->range);
    if (is_audited_) auditor_.book().add(*done, Clock::now(), needs_checks(done->device));
    return Delivery{done->range, std::move(done->result), done->worker, done->device,
                    done->compute_seconds};
  }
  const JobId job = job_;
  std::visit([this](const auto& other) { handle(other); }, *event);
  if (job_ != job) submit_round();
  return std::nullopt;
}

void FarmRunner::doubt(const Delivery& delivery, Range items, const std::string& complaint) {
  if (!needs_checks(delivery.device)) return;
  auditor_.book().doubt({delivery.worker, delivery.device}, items, complaint);
}

bool FarmRunner::settle(std::chrono::milliseconds timeout) {
  if (!is_audited_) return true;
  // Twins that have come meanwhile. Whatever round was under way is given up.
  while (const auto event = client_.next({})) {
    if (std::holds_alternative<ItemFailed>(*event)) continue;
    std::visit([this](const auto& other) { handle(other); }, *event);
  }
  return auditor_.settle(timeout);
}

void FarmRunner::set_aside(const DeviceName& device) {
  if (!needs_checks(device.second) && device.first == host_name()) {
    throw InputError("this machine's CPU gave wrong results in this run; resume it on another");
  }
  if (!needs_checks(device.second)) return;
  set_aside_.insert(device);
  client_.distrust(job_, device.first, device.second);
  is_stale_ = true;
}

bool FarmRunner::is_last_to_blame(const DeviceName& device) {
  if (!needs_checks(device.second)) return true;
  const std::size_t right = auditor_.confirmed().size();
  if (set_aside_.size() + 1 >= std::max(too_many_wrong, right + 1)) return true;
  if (right > 0) return false;
  const auto pool = client_.devices();
  return !pool.empty() && std::all_of(pool.begin(), pool.end(), [&](const DeviceName& other) {
    return other == device || set_aside_.contains(other) || refusers_.contains(other);
  });
}

void FarmRunner::handle(const JobCancelled& /*cancelled*/) {
  is_cancelled_ = true;
  tell_("the job was cancelled on the farm (`dicemill cancel`)");
}

void FarmRunner::handle(const PoolChanged& pool) {
  bool any_fits = false;
  for (const auto& tags : pool.device_tags) {
    const auto needs = compiled_.needs_for(tags);
    if (!needs) continue;
    any_fits = true;
    has_cpu_ |= needs->front() == "cpu";
    if (!is_audited_ && needs_checks(needs->front())) {
      is_audited_ = true;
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

void FarmRunner::handle(const DeviceRefused& refusal) {
  const std::string text = fmt::format("{} on {} cannot run this model: {}", refusal.device,
                                       refusal.worker, refusal.reason);
  if (own_farm_ != nullptr && (!has_cpu_ || refusal.device == "cpu")) throw Error("{}", text);
  refusers_.insert({refusal.worker, refusal.device});
  tell_(text);
}

void FarmRunner::handle(const ItemFailed& failure) const {
  throw Error("the model crashed or hung in {}, on {} ({}): {}",
              describe_sample(model_, *round_, failure.item), failure.worker, failure.device,
              failure.cause);
}

}  // namespace dicemill
