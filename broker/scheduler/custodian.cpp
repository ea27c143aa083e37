#include "broker/scheduler/custodian.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

// A worker that has missed the end of an older job lets go of it by itself.
constexpr std::size_t most_ended_keys = 4096;

}  // namespace

void Custodian::open(wire::JobId id, const wire::OpenJob& opening, bool was_open) {
  JobState& job = farm_.jobs.at(id);
  job.custody = {.key = opening.key, .outlives_submitter = opening.outlives_submitter};
  std::erase(ended_, opening.key);
  if (!opening.resumed && !was_open) return;
  job.custody.missing_batches.insert(opening.batches.begin(), opening.batches.end());
  for (const auto& [instance, patience] : farm_.holders) job.custody.awaited.insert(instance);
  if (opening.batches.empty()) ask_all(id);
}

void Custodian::count_batch(wire::JobId id, wire::BatchId batch) {
  std::set<wire::BatchId>& missing = farm_.jobs.at(id).custody.missing_batches;
  if (missing.erase(batch) > 0 && missing.empty()) ask_all(id);
}

void Custodian::credit(wire::JobId id, std::uint64_t weight) {
  Custody& custody = farm_.jobs.at(id).custody;
  std::map<PeerId, wire::Release> releases;
  for (custody.credit += weight;
       !custody.untaken.empty() && custody.untaken.front().weight <= custody.credit;
       custody.untaken.pop_front()) {
    const Custody::Untaken& taken = custody.untaken.front();
    custody.credit -= taken.weight;
    if (!is_holder(taken.worker)) continue;
    releases.try_emplace(taken.worker, wire::Release{id})
        .first->second.leases.push_back(taken.lease);
  }
  for (auto& [worker, release] : releases) send(worker, std::move(release));
}

void Custodian::close(wire::JobId id, std::set<PeerId>& workers) {
  const std::uint64_t key = farm_.jobs.at(id).custody.key;
  if (key == 0) return;
  ended_.push_back(key);
  if (ended_.size() > most_ended_keys) ended_.pop_front();
  // One that has not been asked yet knows the job by its key alone.
  for (const auto& [peer, state] : farm_.peers) {
    if (!is_holder(peer) || workers.contains(peer)) continue;
    send(peer, wire::EndedJobs{{key}});
    workers.insert(peer);
  }
}

bool Custodian::is_holder(const PeerId& peer) const {
  const auto found = farm_.peers.find(peer);
  if (found == farm_.peers.end()) return false;
  const wire::Hello& hello = found->second.hello;
  return hello.role == Role::worker && hello.keeps && farm_.holders.contains(hello.instance);
}

void Custodian::join(const PeerId& worker) {
  const wire::Hello& hello = farm_.peers.at(worker).hello;
  if (!hello.keeps) return;
  if (is_holder(worker)) farm_.holders.at(hello.instance).reset();
  // Also one that we have given up on: nobody else may have begun its items yet.
  for (const auto& [id, job] : farm_.jobs) {
    if (job.custody.key != 0 && job.custody.missing_batches.empty()) ask(id, worker);
  }
}

void Custodian::ask(wire::JobId id, const PeerId& worker) {
  Custody& custody = farm_.jobs.at(id).custody;
  custody.asked[farm_.instance_of(worker)] = ++last_serial_;
  send(worker, wire::AskClaims{id, custody.key, last_serial_});
}

void Custodian::ask_all(wire::JobId id) {
  for (const auto& [peer, state] : farm_.peers) {
    if (state.hello.role == Role::worker && state.hello.keeps) ask(id, peer);
  }
}

void Custodian::hear(const PeerId& worker, const wire::Claims& answer) {
  const auto found = farm_.jobs.find(answer.job);
  if (found == farm_.jobs.end()) return;
  JobState& job = found->second;
  const Instance instance = farm_.instance_of(worker);
  const auto question = job.custody.asked.find(instance);
  if (question == job.custody.asked.end() || question->second != answer.serial) return;
  job.custody.asked.erase(question);
  job.custody.awaited.erase(instance);
  free_reserved(job, instance);

  wire::Release unwanted{answer.job};
  for (const wire::Claim& claim : answer.claims) {
    if (lessor_.adopt(answer.job, worker, claim)) continue;
    // The submitter may have this result, but not have stored it yet.
    if (claim.has_ended) job.custody.untaken.push_back({0, worker, claim.lease});
    if (!claim.has_ended) unwanted.leases.push_back(claim.lease);
  }
  if (!unwanted.leases.empty()) send(worker, std::move(unwanted));
  if (job.halt) send(worker, *job.halt);
  for (auto device = farm_.devices.lower_bound({worker, ""});
       device != farm_.devices.end() && device->first.first == worker; ++device) {
    lessor_.assign(answer.job, device->first);
  }
  lessor_.offer_work();
}

void Custodian::hear(const PeerId& worker, const wire::KeptJobs& kept) {
  const std::set<std::uint64_t> keys(kept.keys.begin(), kept.keys.end());
  wire::EndedJobs answer;
  std::copy_if(ended_.begin(), ended_.end(), std::back_inserter(answer.keys),
               [&](std::uint64_t key) { return keys.contains(key); });
  if (!answer.keys.empty()) send(worker, std::move(answer));
}

void Custodian::leave(const PeerId& worker, const std::string& why, Duration patience) {
  const wire::Hello& hello = farm_.peers.at(worker).hello;
  for (auto& [id, job] : farm_.jobs) job.custody.asked.erase(hello.instance);
  if (!is_holder(worker)) return;
  if (patience == Duration()) return give_up_on(hello.instance);
  farm_.holders.at(hello.instance) = patience;

  std::set<wire::JobId> affected;
  for (auto device = farm_.devices.lower_bound({worker, ""});
       device != farm_.devices.end() && device->first.first == worker; ++device) {
    for (const auto& [number, lease] : std::map(device->second.leases)) {
      Custody& custody = farm_.jobs.at(lease.job).custody;
      if (custody.key == 0 || !lease.per_core || lease.spare) continue;
      lessor_.end(device->first, number);
      custody.reserved.insert({hello.instance, {lease.batch, lease.range}});
      affected.insert(lease.job);
    }
  }
  for (const wire::JobId id : affected) {
    const JobState& job = farm_.jobs.at(id);
    send(job.submitter,
         wire::Notice{job.submitted_as,
                      fmt::format("lost worker {} ({}); its work goes to others unless it is back "
                                  "within {:.0f} s",
                                  hello.name, why, std::floor(in_seconds(patience)))});
  }
}

void Custodian::give_up_on(Instance instance) {
  farm_.holders.erase(instance);
  actions_.emplace_back(action::KeepHolders{farm_.list_holders()});
  for (auto& [id, job] : farm_.jobs) {
    job.custody.awaited.erase(instance);
    const std::uint64_t items = free_reserved(job, instance);
    if (items > 0) job.reassigned["a lost worker"] += items;
  }
}

std::uint64_t Custodian::free_reserved(JobState& job, Instance instance) {
  std::uint64_t items = 0;
  while (const auto entry = job.custody.reserved.extract(instance)) {
    const auto [batch, range] = entry.mapped();
    job.batches.at(batch).backlog.give_back(range);
    job.recount(batch);
    items += range.size();
  }
  return items;
}

std::vector<wire::JobId> Custodian::tick(Duration elapsed) {
  const auto runs_out = [elapsed](std::optional<Duration>& patience) {
    return patience && (*patience -= elapsed) <= Duration();
  };
  for (const Instance instance : farm_.list_holders()) {
    if (runs_out(farm_.holders.at(instance))) give_up_on(instance);
  }
  std::vector<wire::JobId> abandoned;
  for (auto& [id, job] : farm_.jobs) {
    if (runs_out(job.custody.patience)) abandoned.push_back(id);
  }
  return abandoned;
}

void Custodian::send(const PeerId& peer, wire::Message message) {
  if (!peer.empty()) actions_.emplace_back(action::Send{peer, std::move(message)});
}

}  // namespace dicemill
