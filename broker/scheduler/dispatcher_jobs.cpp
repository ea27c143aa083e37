// What the Dispatcher does for submitters.

#include <algorithm>
#include <utility>

#include "broker/scheduler/dispatcher.hpp"
#include "broker/telemetry/farm_report.hpp"

namespace dicemill {
namespace {

// Not for good: the fault may have been the model's, and audits go on.
constexpr auto time_in_distrust = std::chrono::minutes(10);
// In bytes.
constexpr std::uint64_t inputs_per_lease = 1U << 20U;
constexpr std::size_t most_cancellations_kept = 1024;
constexpr auto wait_worth_telling = std::chrono::seconds(3);
// A hundred workers that leave together make one event.
constexpr auto time_between_reassignments = std::chrono::seconds(2);

}  // namespace

void Dispatcher::open_job(const PeerId& submitter, const wire::OpenJob& opening) {
  if (find_job(submitter, opening.job)) return answer_with_hints(submitter, opening.job);
  const JobOrigin origin{farm_.instance_of(submitter), opening.job};
  if (std::find(cancelled_.begin(), cancelled_.end(), origin) != cancelled_.end()) {
    send(submitter, wire::JobCancelled{opening.job});
    return answer_with_hints(submitter, opening.job);
  }
  const std::uint64_t key = opening.once ? opening.key : 0;
  const auto earlier = take_over(submitter, key);
  const wire::JobId id = earlier ? *earlier : ++last_job_;
  JobState& job = farm_.jobs[id];
  job = {submitter,    opening.job,     opening.name, opening.audited,
         opening.once, opening.retries, farm_.now};
  job.submitter_instance = origin.first;
  job.last_runnable = job.last_progress = farm_.now;
  job.accounted = opening.accounted && key == 0;
  publish("open", opening.name);
  apply_hints({id});
  answer_with_hints(submitter, opening.job);
  if (key != 0) custodian_.open(id, opening, earlier.has_value());
}

std::optional<wire::JobId> Dispatcher::take_over(const PeerId& submitter, std::uint64_t key) {
  for (auto& [id, job] : farm_.jobs) {
    if (key == 0 || job.custody.key != key) continue;
    if (job.submitter != submitter) send(job.submitter, wire::JobCancelled{job.submitted_as});
    for (const PeerId& worker : recall(id)) {
      if (!custodian_.is_holder(worker)) send(worker, wire::CloseJob{id});
    }
    actions_.emplace_back(action::ReleaseFiles{id});
    return id;
  }
  return std::nullopt;
}

void Dispatcher::add_variant(const PeerId& submitter, wire::AddVariant variant) {
  const auto id = find_job(submitter, variant.job);
  if (!id) return;
  actions_.emplace_back(action::KeepFiles{*id, submitter, variant.job, variant.files});
  farm_.jobs.at(*id).variants.push_back(std::move(variant));
  assign_all(*id);
}

void Dispatcher::submit(const PeerId& submitter, wire::Submit batch) {
  const auto id = find_job(submitter, batch.job);
  Backlog backlog(batch.items, batch.done);
  const std::uint64_t items = backlog.size();
  if (!id) return;
  if (items == 0) return custodian_.count_batch(*id, batch.batch);
  JobState& job = farm_.jobs.at(*id);
  for (const std::string& input : batch.inputs) {
    batch.largest_range = std::min(batch.largest_range, inputs_per_lease / (input.size() + 1));
  }
  job.batches.emplace(batch.batch, BatchState{.payload = std::move(batch.payload),
                                              .largest_range = batch.largest_range,
                                              .backlog = std::move(backlog),
                                              .items_left = items,
                                              .inputs = std::move(batch.inputs)});
  job.recount(batch.batch);
  custodian_.count_batch(*id, batch.batch);
  if (!std::exchange(job.started, true)) assign_all(*id);
  lessor_.offer_work(Room::in_a_queue);
}

void Dispatcher::credit(const PeerId& submitter, const wire::ResultsTaken& taken) {
  const auto id = find_job(submitter, taken.job);
  if (!id) return;
  JobState& job = farm_.jobs.at(*id);
  const bool was_backed_up = job.is_backed_up();
  job.untaken_weight -= std::min(job.untaken_weight, taken.weight);
  custodian_.credit(*id, taken.weight);
  if (was_backed_up) lessor_.offer_work();
}

void Dispatcher::note_progress(const PeerId& submitter, wire::JobProgress progress) {
  const auto id = find_job(submitter, progress.job);
  progress.outlook.fraction = std::min(progress.outlook.fraction, 1.0);
  if (id) farm_.jobs.at(*id).outlook = std::move(progress.outlook);
}

void Dispatcher::distrust(const PeerId& submitter, const wire::Distrust& verdict) {
  const auto id = find_job(submitter, verdict.job);
  const DeviceName name{verdict.worker, verdict.device};
  if (!id || !farm_.jobs.at(*id).distrusted.insert(name).second) return;
  if (farm_.distrusted_until.emplace(name, farm_.now + time_in_distrust).second) {
    publish("set_aside", verdict.worker, verdict.device + " returned a wrong result");
  }
  for (const auto& [key, device] : farm_.devices) {
    if (device.name != name) continue;
    const auto leases = device.leases;
    for (const auto& [number, lease] : leases) {
      if (farm_.jobs.at(lease.job).once) continue;
      send(key.first, wire::Revoke{lease.job, number, key.second});
      lessor_.take_back(key, number);
    }
  }
  lessor_.fill_all();
}

void Dispatcher::close_job(const PeerId& submitter, const wire::CloseJob& closing) {
  if (const auto id = find_job(submitter, closing.job)) drop_job(*id, "");
}

void Dispatcher::close_batch(const PeerId& submitter, const wire::CloseBatch& closing) {
  const auto id = find_job(submitter, closing.job);
  if (!id) return;
  JobState& job = farm_.jobs.at(*id);
  const auto batch = job.batches.find(closing.batch);
  if (job.once || batch == job.batches.end()) return;
  for (const auto& out = batch->second.out; !out.empty();) {
    lessor_.revoke_twins({*id, closing.batch, {out.begin()->first, out.begin()->first}});
  }
  erase_batch(*id, closing.batch);
}

void Dispatcher::erase_batch(wire::JobId id, wire::BatchId number) {
  JobState& job = farm_.jobs.at(id);
  for (const PeerId& worker : job.batches.at(number).workers_with_payload) {
    send(worker, wire::CloseBatch{id, number});
  }
  job.erase_batch(number);
}

void Dispatcher::halt_job(const PeerId& submitter, const wire::HaltJob& order) {
  const auto id = find_job(submitter, order.job);
  if (!id) return;
  JobState& job = farm_.jobs.at(*id);
  job.halt = {*id, order.terminate};
  for (const auto& [key, assignment] : job.assignments) {
    if (assignment.is_kept) {
      send(key.first, *job.halt);
      continue;
    }
    for (const auto& [number, lease] : farm_.devices.at(key).leases) {
      if (lease.job == *id && order.terminate)
        send(key.first, wire::Revoke{*id, number, key.second});
    }
  }
  lessor_.fill_all();
}

void Dispatcher::tell_of_halts() {
  for (auto& [id, job] : farm_.jobs) {
    if (!job.halt || job.told_of_halt || !job.custody.awaited.empty() ||
        !job.custody.reserved.empty()) {
      continue;
    }
    job.told_of_halt = std::all_of(job.batches.begin(), job.batches.end(),
                                   [](const auto& entry) { return entry.second.out.empty(); });
    if (job.told_of_halt) send(job.submitter, wire::JobHalted{job.submitted_as});
  }
}

void Dispatcher::cancel_job(wire::JobId id) {
  const JobState& job = farm_.jobs.at(id);
  cancelled_.emplace_back(job.submitter_instance, job.submitted_as);
  if (cancelled_.size() > most_cancellations_kept) cancelled_.pop_front();
  send(job.submitter, wire::JobCancelled{job.submitted_as});
  drop_job(id, "it was cancelled");
}

void Dispatcher::orphan_jobs(const PeerId& submitter) {
  for (auto& [id, job] : farm_.jobs) job.orphaned = job.orphaned || job.submitter == submitter;
}

void Dispatcher::remove_submitter(const PeerId& submitter, const std::string& why,
                                  Duration patience, Duration long_patience) {
  orphan_jobs(submitter);
  for (auto next = farm_.jobs.begin(); next != farm_.jobs.end();) {
    auto& [id, job] = *next++;
    const bool is_of_earlier_session = job.submitter.empty() && patience == Duration() &&
                                       job.submitter_instance == farm_.instance_of(submitter);
    if (job.submitter != submitter && !is_of_earlier_session) continue;
    if (job.custody.key == 0 || patience == Duration()) {
      drop_job(wire::JobId{id}, why);
    } else {
      job.submitter.clear();
      job.custody.patience = job.custody.outlives_submitter ? long_patience : patience;
    }
  }
}

std::set<PeerId> Dispatcher::recall(wire::JobId id) {
  std::set<PeerId> workers;
  for (const auto& [key, assignment] : farm_.jobs.at(id).assignments) {
    lessor_.take_back_all(key, id);
    workers.insert(key.first);
  }
  return workers;
}

void Dispatcher::drop_job(wire::JobId id, const std::string& why) {
  JobState& job = farm_.jobs.at(id);
  tell_of_reassignment(job);
  std::set<PeerId> workers = recall(id);
  custodian_.close(id, workers);
  for (const PeerId& worker : workers) send(worker, wire::CloseJob{id});
  actions_.emplace_back(action::ReleaseFiles{id});
  publish("close", job.name, why);
  farm_.jobs.erase(id);
  apply_hints({});
  lessor_.fill_all();
}

void Dispatcher::tick(Duration elapsed) {
  for (const wire::JobId id : custodian_.tick(elapsed)) {
    drop_job(id, "its submitter has not come back");
  }
  std::erase_if(farm_.distrusted_until,
                [&](const auto& entry) { return entry.second <= farm_.now; });
  for (auto& [id, job] : farm_.jobs) {
    // From nothing, since times aside end, and rounding errors add up.
    job.capacity = {};
    for (auto& [key, assignment] : job.assignments) {
      assignment.counted_rate = 0;
      assignment.counted_slots = 0;
      job.capacity.count(assignment, farm_.now);
    }
    assign_all(id);
    tell_of_wait(job);
    if (farm_.now >= job.told_of_reassignment + time_between_reassignments)
      tell_of_reassignment(job);
  }
  lessor_.fill_all();
}

void Dispatcher::tell_of_wait(JobState& job) {
  const auto why = job.batches.empty() ? std::nullopt : why_withheld(farm_, job);
  if (!why) {
    job.last_runnable = farm_.now;
    job.told_of_wait = false;
  } else if (farm_.now - job.last_runnable >= wait_worth_telling && !job.told_of_wait) {
    job.told_of_wait = true;
    send(job.submitter, wire::Notice{job.submitted_as, "waiting: " + *why});
  }
}

void Dispatcher::tell_of_reassignment(JobState& job) {
  if (job.reassigned.empty()) return;
  publish("reassign", job.name, describe_reassignment(std::exchange(job.reassigned, {})));
  job.told_of_reassignment = farm_.now;
}

void Dispatcher::assign_all(wire::JobId id) {
  for (const auto& [key, device] : farm_.devices) lessor_.assign(id, key);
}

std::optional<wire::JobId> Dispatcher::find_job(const PeerId& submitter,
                                                wire::JobId submitted_as) const {
  for (const auto& [id, job] : farm_.jobs) {
    if (job.submitted_as == submitted_as && job.submitter == submitter) return id;
  }
  return std::nullopt;
}

void Dispatcher::publish(std::string event, std::string name, std::string detail) {
  actions_.emplace_back(action::Publish{{0, std::move(event), std::move(name), std::move(detail)}});
}

void Dispatcher::send(const PeerId& peer, wire::Message message) {
  if (!peer.empty()) actions_.emplace_back(action::Send{peer, std::move(message)});
}

}  // namespace dicemill
