#include "broker/scheduler/job_manager.hpp"

#include <algorithm>
#include <utility>

#include "broker/scheduler/overdue.hpp"
#include "broker/telemetry/farm_report.hpp"

namespace dicemill {
namespace {

// Other jobs use the device again after this time, since the fault may have been the model's.
constexpr auto time_in_distrust = std::chrono::minutes(10);
constexpr std::size_t most_cancellations_kept = 1024;
constexpr auto wait_worth_telling = std::chrono::seconds(3);
// So that a hundred workers that leave together make one event.
constexpr auto time_between_reassignments = std::chrono::seconds(2);

DeliveryMode delivery_of(const wire::OpenJob& opening) {
  if (opening.once)
    return opening.key != 0 ? DeliveryMode::recoverable : DeliveryMode::at_most_once;
  return opening.audited ? DeliveryMode::audited : DeliveryMode::repeatable;
}

std::size_t count_people(const FarmState& farm) {
  std::set<std::string_view> people;
  for (const auto& [id, job] : farm.jobs) people.insert(job.submitter.person);
  return people.size();
}

}  // namespace

void JobManager::open_job(const PeerId& submitter, const wire::OpenJob& opening) {
  if (farm_.find_job(submitter, opening.job) != nullptr) {
    return answer_with_hints(submitter, opening.job);
  }
  const Instance instance = farm_.instance_of(submitter);
  if (std::count(cancelled_.begin(), cancelled_.end(), std::pair(instance, opening.job)) > 0) {
    actions_.send(submitter, wire::JobCancelled{opening.job});
    return answer_with_hints(submitter, opening.job);
  }
  const DeliveryMode delivery = delivery_of(opening);
  const bool is_recoverable = delivery == DeliveryMode::recoverable;
  const auto earlier = is_recoverable ? take_over(submitter, opening.key) : std::nullopt;
  const wire::JobId id = earlier ? *earlier : ++last_job_;
  JobState& job = farm_.jobs[id];
  job = {id,       opening.name,    farm_.now,
         delivery, opening.retries, {submitter, instance, opening.job}};
  job.submitter.wants_time_reports = opening.accounted && !is_recoverable;
  const wire::Hello& hello = farm_.peers.at(submitter).hello;
  job.submitter.person = hello.person;
  job.submitter.version = hello.version;
  job.submitter.kept_job = hello.kept_job;
  farm_.people = count_people(farm_);
  job.notices.last_runnable = job.progress.last_result = farm_.now;
  actions_.publish("open", opening.name);
  apply_hints({id});
  answer_with_hints(submitter, opening.job);
  if (is_recoverable) recovery_.job_opened(job, opening, earlier.has_value());
}

std::optional<wire::JobId> JobManager::take_over(const PeerId& submitter, std::uint64_t key) {
  for (const auto& [id, job] : farm_.jobs) {
    if (job.recovery.key != key) continue;
    if (job.submitter.peer != submitter) {
      actions_.send(job.submitter.peer, wire::JobCancelled{job.submitter.job});
    }
    for (const PeerId& worker : recall(job)) {
      if (!recovery_.is_holder(worker)) actions_.send(worker, wire::CloseJob{id});
    }
    actions_.add(action::ReleaseFiles{id});
    return id;
  }
  return std::nullopt;
}

void JobManager::add_variant(const PeerId& submitter, wire::AddVariant variant) {
  JobState* job = farm_.find_job(submitter, variant.job);
  if (job == nullptr) return;
  actions_.add(action::KeepFiles{job->id, submitter, variant.job, variant.files});
  job->variants.push_back(std::move(variant));
  allocator_.assign_all(*job);
}

void JobManager::submit(const PeerId& submitter, wire::Submit batch) {
  JobState* job = farm_.find_job(submitter, batch.job);
  if (job == nullptr) return;
  const wire::BatchId number = batch.batch;
  const bool is_first = !job->batches.has_started();
  const bool has_work = job->batches.add(std::move(batch));
  recovery_.batch_submitted(*job, number);
  if (!has_work) return;
  if (is_first) allocator_.assign_all(*job);
  allocator_.offer_work(Vacancy::in_queue);
}

void JobManager::results_taken(const PeerId& submitter, const wire::ResultsTaken& taken) {
  JobState* job = farm_.find_job(submitter, taken.job);
  if (job == nullptr) return;
  const bool was_backed_up = job->is_backed_up();
  job->submitter.untaken_weight -= std::min(job->submitter.untaken_weight, taken.weight);
  recovery_.results_taken(*job, taken.weight);
  if (was_backed_up) allocator_.offer_work();
}

void JobManager::note_progress(const PeerId& submitter, wire::JobProgress progress) {
  JobState* job = farm_.find_job(submitter, progress.job);
  progress.outlook.fraction = std::min(progress.outlook.fraction, 1.0);
  if (job != nullptr) job->progress.outlook = std::move(progress.outlook);
}

void JobManager::distrust(const PeerId& submitter, const wire::Distrust& verdict) {
  JobState* job = farm_.find_job(submitter, verdict.job);
  const DeviceName name{verdict.worker, verdict.device};
  if (job == nullptr || !job->distrusted.insert(name).second) return;
  if (farm_.distrusted_until.emplace(name, farm_.now + time_in_distrust).second) {
    actions_.publish("set_aside", verdict.worker, verdict.device + " returned a wrong result");
  }
  for (const auto& [key, device] : farm_.devices) {
    if (device.name != name) continue;
    for (const LeaseState& lease : device.leases.copy()) {
      if (farm_.jobs.at(lease.job).runs_once()) continue;
      actions_.send(key.worker, wire::Revoke{lease.job, lease.id, key.device});
      allocator_.take_back(device, lease.id);
    }
  }
  allocator_.fill_all();
}

void JobManager::close_job(const PeerId& submitter, const wire::CloseJob& closing) {
  if (const JobState* job = farm_.find_job(submitter, closing.job)) drop_job(job->id, "");
}

void JobManager::close_batch(const PeerId& submitter, const wire::CloseBatch& closing) {
  JobState* job = farm_.find_job(submitter, closing.job);
  if (job == nullptr || job->runs_once() || !job->batches.contains(closing.batch)) return;
  allocator_.close_batch(*job, closing.batch);
}

void JobManager::halt_job(const PeerId& submitter, const wire::HaltJob& order) {
  JobState* job = farm_.find_job(submitter, order.job);
  if (job == nullptr) return;
  if (!job->halt) halting_.insert(job->id);
  const wire::HaltJob halt{job->id, order.terminate};
  job->halt = halt;
  for (const auto& [key, assignment] : job->assignments.all()) {
    if (assignment.keeps_leases) {
      actions_.send(key.worker, halt);
    } else if (order.terminate) {
      for (const auto& [id, lease] : assignment.device().leases) {
        if (lease.job == job->id) actions_.send(key.worker, wire::Revoke{job->id, id, key.device});
      }
    }
  }
  allocator_.fill_all();
}

void JobManager::confirm_halts() {
  std::erase_if(halting_, [this](wire::JobId id) {
    const auto found = farm_.jobs.find(id);
    // The job may have ended, or have been opened anew, since it was halted.
    if (found == farm_.jobs.end() || !found->second.halt) return true;
    const JobState& job = found->second;
    const bool is_still = job.recovery.awaited_workers.empty() && job.recovery.reserved.empty() &&
                          !farm_.leases.has_any(id);
    if (is_still) actions_.send(job.submitter.peer, wire::JobHalted{job.submitter.job});
    return is_still;
  });
}

void JobManager::cancel_job(wire::JobId id) {
  const SubmitterState& submitter = farm_.jobs.at(id).submitter;
  cancelled_.emplace_back(submitter.instance, submitter.job);
  if (cancelled_.size() > most_cancellations_kept) cancelled_.pop_front();
  actions_.send(submitter.peer, wire::JobCancelled{submitter.job});
  drop_job(id, "it was cancelled");
}

void JobManager::mark_disconnected(const PeerId& submitter) {
  for (auto& [id, job] : farm_.jobs)
    job.submitter.is_disconnected |= job.submitter.peer == submitter;
}

void JobManager::remove_submitter(const PeerId& submitter, const std::string& why, Duration grace,
                                  Duration long_grace) {
  mark_disconnected(submitter);
  for (auto next = farm_.jobs.begin(); next != farm_.jobs.end();) {
    JobState& job = (next++)->second;
    const bool is_of_earlier_session = job.submitter.peer.empty() && grace == Duration() &&
                                       job.submitter.instance == farm_.instance_of(submitter);
    if (job.submitter.peer != submitter && !is_of_earlier_session) continue;
    if (!job.is_recoverable() || grace == Duration()) {
      drop_job(job.id, why);
    } else {
      job.submitter.peer.clear();
      job.recovery.time_left = job.recovery.outlives_submitter ? long_grace : grace;
    }
  }
}

std::set<PeerId> JobManager::recall(const JobState& job) {
  for (const auto& [key, assignment] : job.assignments.all()) {
    allocator_.take_back_all(assignment.device(), job.id);
  }
  return job.assignments.workers();
}

void JobManager::drop_job(wire::JobId id, const std::string& why) {
  JobState& job = farm_.jobs.at(id);
  publish_reassignments(job);
  std::set<PeerId> workers = recall(job);
  recovery_.job_closing(job, workers);
  for (const PeerId& worker : workers) actions_.send(worker, wire::CloseJob{id});
  actions_.add(action::ReleaseFiles{id});
  actions_.publish("close", job.name, why);
  farm_.jobs.erase(id);
  farm_.people = count_people(farm_);
  apply_hints({});
  allocator_.fill_all();
}

void JobManager::tick(Duration elapsed) {
  for (const wire::JobId id : recovery_.tick(elapsed)) {
    drop_job(id, "its submitter has not come back");
  }
  std::erase_if(farm_.distrusted_until,
                [&](const auto& entry) { return entry.second <= farm_.now; });
  for (auto& [id, job] : farm_.jobs) {
    job.assignments.tick(farm_.now);
    allocator_.assign_all(job);
    tell_of_wait(job);
    if (farm_.now >= job.notices.reassignments_published + time_between_reassignments) {
      publish_reassignments(job);
    }
  }
  mark_overdue_leases(farm_, actions_);
  allocator_.fill_all();
}

void JobManager::tell_of_wait(JobState& job) {
  auto& notices = job.notices;
  if (const auto gap = notices.told_of_versions ? std::nullopt : why_left_out(farm_, job)) {
    notices.told_of_versions = true;
    actions_.notify(job.submitter, "note: " + *gap);
  }
  const auto why = job.batches.empty() ? std::nullopt : why_withheld(farm_, job);
  if (!why) {
    notices.last_runnable = farm_.now;
    notices.told_of_wait = false;
  } else if (farm_.now - notices.last_runnable >= wait_worth_telling && !notices.told_of_wait) {
    notices.told_of_wait = true;
    actions_.notify(job.submitter, "waiting: " + *why);
  }
}

void JobManager::publish_reassignments(JobState& job) {
  if (job.notices.reassigned.empty()) return;
  actions_.publish("reassign", job.name,
                   describe_reassignment(std::exchange(job.notices.reassigned, {})));
  job.notices.reassignments_published = farm_.now;
}

}  // namespace dicemill
