#include "broker/scheduler/recovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

// A worker that has missed the end of an older job drops that job by itself after a while.
constexpr std::size_t most_ended_keys = 4096;

// Returns how many items go back to the job's backlogs.
std::uint64_t free_reserved(JobState& job, Instance instance) {
  std::uint64_t items = 0;
  while (const auto entry = job.recovery.reserved.extract(instance)) {
    job.batches.give_back(entry.mapped().batch, entry.mapped().range);
    items += entry.mapped().range.size();
  }
  return items;
}

}  // namespace

void Recovery::job_opened(JobState& job, const wire::OpenJob& opening, bool was_open) {
  job.recovery = {.key = opening.key, .outlives_submitter = opening.outlives_submitter};
  std::erase(ended_, opening.key);
  if (!opening.resumed && !was_open) return;
  job.recovery.missing_batches.insert(opening.batches.begin(), opening.batches.end());
  for (const auto& [instance, left] : farm_.holders) job.recovery.awaited_workers.insert(instance);
  if (opening.batches.empty()) ask_all_for_claims(job);
}

void Recovery::batch_submitted(JobState& job, wire::BatchId batch) {
  std::set<wire::BatchId>& missing = job.recovery.missing_batches;
  if (missing.erase(batch) > 0 && missing.empty()) ask_all_for_claims(job);
}

void Recovery::results_taken(JobState& job, std::uint64_t weight) {
  RecoveryState& state = job.recovery;
  std::map<PeerId, wire::Release> releases;
  for (state.credit += weight;
       !state.untaken.empty() && state.untaken.front().weight <= state.credit;
       state.untaken.pop_front()) {
    const RecoveryState::UntakenResult& taken = state.untaken.front();
    state.credit -= taken.weight;
    if (!is_holder(taken.worker)) continue;
    releases.try_emplace(taken.worker, wire::Release{job.id})
        .first->second.leases.push_back(taken.lease);
  }
  for (auto& [worker, release] : releases) actions_.send(worker, std::move(release));
}

void Recovery::job_closing(const JobState& job, std::set<PeerId>& workers) {
  if (!job.is_recoverable()) return;
  ended_.push_back(job.recovery.key);
  if (ended_.size() > most_ended_keys) ended_.pop_front();
  // A worker that has not been asked for its claims yet knows the job by its key alone.
  for (const auto& [peer, state] : farm_.peers) {
    if (!is_holder(peer) || workers.contains(peer)) continue;
    actions_.send(peer, wire::EndedJobs{{job.recovery.key}});
    workers.insert(peer);
  }
}

bool Recovery::is_holder(const PeerId& peer) const {
  const auto found = farm_.peers.find(peer);
  if (found == farm_.peers.end()) return false;
  const wire::Hello& hello = found->second.hello;
  return hello.role == Role::worker && hello.keeps && farm_.holders.contains(hello.instance);
}

void Recovery::worker_joined(const PeerId& worker) {
  const wire::Hello& hello = farm_.peers.at(worker).hello;
  if (!hello.keeps) return;
  if (is_holder(worker)) farm_.holders.at(hello.instance).reset();
  // We ask even a worker that we have given up on, since its items may not have been leased again.
  for (auto& [id, job] : farm_.jobs) {
    if (job.is_recoverable() && job.recovery.missing_batches.empty()) ask_for_claims(job, worker);
  }
}

void Recovery::ask_for_claims(JobState& job, const PeerId& worker) {
  job.recovery.open_questions[farm_.instance_of(worker)] = ++last_serial_;
  actions_.send(worker, wire::AskClaims{job.id, job.recovery.key, last_serial_});
}

void Recovery::ask_all_for_claims(JobState& job) {
  for (const auto& [peer, state] : farm_.peers) {
    if (state.hello.role == Role::worker && state.hello.keeps) ask_for_claims(job, peer);
  }
}

void Recovery::adopt_claims(const PeerId& worker, const wire::Claims& answer) {
  const auto found = farm_.jobs.find(answer.job);
  if (found == farm_.jobs.end()) return;
  JobState& job = found->second;
  const Instance instance = farm_.instance_of(worker);
  const auto question = job.recovery.open_questions.find(instance);
  if (question == job.recovery.open_questions.end() || question->second != answer.serial) return;
  job.recovery.open_questions.erase(question);
  job.recovery.awaited_workers.erase(instance);
  free_reserved(job, instance);

  wire::Release unwanted{job.id};
  for (const wire::Claim& claim : answer.claims) {
    if (allocator_.adopt(job, worker, claim)) continue;
    // The submitter may have this result, but not have stored it yet.
    if (claim.has_ended) job.recovery.untaken.push_back({0, worker, claim.lease});
    if (!claim.has_ended) unwanted.leases.push_back(claim.lease);
  }
  if (!unwanted.leases.empty()) actions_.send(worker, std::move(unwanted));
  if (job.halt) actions_.send(worker, *job.halt);
  for (auto& [key, device] : entries_of(farm_.devices, worker)) allocator_.assign(job, device);
  allocator_.offer_work();
}

void Recovery::tell_of_ended_jobs(const PeerId& worker, const wire::KeptJobs& kept) {
  const std::set<std::uint64_t> keys(kept.keys.begin(), kept.keys.end());
  wire::EndedJobs answer;
  std::copy_if(ended_.begin(), ended_.end(), std::back_inserter(answer.keys),
               [&](std::uint64_t key) { return keys.contains(key); });
  if (!answer.keys.empty()) actions_.send(worker, std::move(answer));
}

void Recovery::worker_leaving(const PeerId& worker, const std::string& why, Duration grace) {
  const wire::Hello& hello = farm_.peers.at(worker).hello;
  for (auto& [id, job] : farm_.jobs) job.recovery.open_questions.erase(hello.instance);
  if (!is_holder(worker)) return;
  if (grace == Duration()) return give_up_on(hello.instance);
  farm_.holders.at(hello.instance) = grace;

  std::set<wire::JobId> affected;
  for (const auto& [key, device] : entries_of(farm_.devices, worker)) {
    for (const LeaseState& lease : device.leases.copy()) {
      JobState& job = farm_.jobs.at(lease.job);
      if (!job.is_recoverable() || !lease.per_core || lease.redundant) continue;
      allocator_.end(device, lease.id);
      job.recovery.reserved.insert({hello.instance, {lease.batch, lease.range}});
      affected.insert(job.id);
    }
  }
  for (const wire::JobId id : affected) {
    actions_.notify(farm_.jobs.at(id).submitter,
                    fmt::format("lost worker {} ({}); its work goes to others unless it is back "
                                "within {:.0f} s",
                                hello.name, why, std::floor(in_seconds(grace))));
  }
}

void Recovery::give_up_on(Instance instance) {
  farm_.holders.erase(instance);
  actions_.keep_holders(farm_.list_holders());
  for (auto& [id, job] : farm_.jobs) {
    job.recovery.awaited_workers.erase(instance);
    const std::uint64_t items = free_reserved(job, instance);
    if (items > 0) job.notices.reassigned["a lost worker"] += items;
  }
}

std::vector<wire::JobId> Recovery::tick(Duration elapsed) {
  const auto runs_out = [elapsed](std::optional<Duration>& time_left) {
    return time_left && (*time_left -= elapsed) <= Duration();
  };
  for (const Instance instance : farm_.list_holders()) {
    if (runs_out(farm_.holders.at(instance))) give_up_on(instance);
  }
  std::vector<wire::JobId> abandoned;
  for (auto& [id, job] : farm_.jobs) {
    if (runs_out(job.recovery.time_left)) abandoned.push_back(id);
  }
  return abandoned;
}

}  // namespace dicemill
