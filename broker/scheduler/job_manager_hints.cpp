// The JobManager's handling of channel hints and of `dicemill tune`.

#include <algorithm>
#include <utility>

#include "broker/scheduler/job_manager.hpp"
#include "broker/scheduler/tuning.hpp"
#include "common/base/error.hpp"

namespace dicemill {

bool JobManager::set_hints(const PeerId& submitter, const wire::SetHints& stated) {
  Channels channels;
  try {
    channels = read_hints(stated.hints);
  } catch (const InputError&) {
    return false;
  }
  if (JobState* job = farm_.find_job(submitter, stated.job)) {
    (stated.from_job_file ? job->hints.from_file : job->hints.from_code) = channels;
    apply_hints({job->id});
    allocator_.fill_all();
  }
  answer_with_hints(submitter, stated.job);
  return true;
}

wire::Tuning JobManager::tune(const wire::Tune& order) {
  if (!order.rules.empty()) {
    try {
      farm_.rules = change_rules(farm_.rules, order.rules);
    } catch (const InputError& error) {
      return {error.what()};
    }
    actions_.add(action::KeepRules{farm_.rules});
    std::vector<wire::JobId> all;
    all.reserve(farm_.jobs.size());
    for (const auto& [id, job] : farm_.jobs) all.push_back(id);
    apply_hints(all);
    allocator_.fill_all();
  }
  wire::Tuning tuning{.rules = farm_.rules};
  for (const auto& [id, job] : farm_.jobs) {
    const auto values = explain_hints(farm_.rules, job);
    tuning.values.insert(tuning.values.end(), values.begin(), values.end());
  }
  return tuning;
}

// Connections that share no peer may share a cable, so one channel in latency mode makes the
// peers of all jobs send gently.
void JobManager::apply_hints(const std::vector<wire::JobId>& ids) {
  std::set<wire::JobId> changed;
  for (const wire::JobId id : ids) {
    JobState& job = farm_.jobs.at(id);
    const Channels channels = resolve_hints(farm_.rules, job);
    if (std::exchange(job.hints.in_force, channels) != channels) changed.insert(id);
  }
  const bool gentle = std::any_of(farm_.jobs.begin(), farm_.jobs.end(), [](const auto& entry) {
    return wants_latency(entry.second.hints.in_force.tasks) ||
           wants_latency(entry.second.hints.in_force.results);
  });
  const bool concerns_all = std::exchange(farm_.has_latency_channel, gentle) != gentle;
  for (const auto& [id, job] : farm_.jobs) {
    if (!concerns_all && !changed.contains(id)) continue;
    actions_.send(job.submitter.peer, farm_.hints_for(job, job.submitter.job));
    for (const PeerId& worker : job.assignments.workers()) {
      actions_.send(worker, farm_.hints_for(job, id));
    }
  }
}

void JobManager::answer_with_hints(const PeerId& submitter, wire::JobId number) {
  if (!farm_.peers.at(submitter).hello.streams) return;
  wire::HintsInForce answer{number};
  if (const JobState* job = farm_.find_job(submitter, number)) {
    answer = farm_.hints_for(*job, number);
  }
  answer.answer = true;
  actions_.send(submitter, std::move(answer));
}

}  // namespace dicemill
