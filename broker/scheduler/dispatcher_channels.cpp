// What the Dispatcher does about channels' hints.

#include <algorithm>
#include <utility>

#include "broker/scheduler/dispatcher.hpp"
#include "broker/scheduler/tuning.hpp"
#include "common/base/error.hpp"

namespace dicemill {

bool Dispatcher::set_hints(const PeerId& submitter, const wire::SetHints& stated) {
  Channels channels;
  try {
    channels = read_hints(stated.hints);
  } catch (const InputError&) {
    return false;
  }
  const auto id = find_job(submitter, stated.job);
  if (id) {
    JobState& job = farm_.jobs.at(*id);
    (stated.from_job_file ? job.hints_of_file : job.hints_of_code) = channels;
    apply_hints({*id});
    lessor_.fill_all();
  }
  answer_with_hints(submitter, stated.job);
  return true;
}

wire::Tuning Dispatcher::tune(const wire::Tune& order) {
  if (!order.rules.empty()) {
    try {
      farm_.rules = change_rules(farm_.rules, order.rules);
    } catch (const InputError& error) {
      return {error.what()};
    }
    actions_.emplace_back(action::KeepRules{farm_.rules});
    std::vector<wire::JobId> all;
    all.reserve(farm_.jobs.size());
    for (const auto& [id, job] : farm_.jobs) all.push_back(id);
    apply_hints(all);
    lessor_.fill_all();
  }
  wire::Tuning tuning{.rules = farm_.rules};
  for (const auto& [id, job] : farm_.jobs) {
    const auto values = explain_hints(farm_.rules, id, job);
    tuning.values.insert(tuning.values.end(), values.begin(), values.end());
  }
  return tuning;
}

// Connections that share no peer may share a cable, so one latency channel makes all jobs gentle.
void Dispatcher::apply_hints(const std::vector<wire::JobId>& ids) {
  std::set<wire::JobId> changed;
  for (const wire::JobId id : ids) {
    JobState& job = farm_.jobs.at(id);
    const Channels channels = resolve_hints(farm_.rules, job);
    if (std::exchange(job.channels, channels) != channels) changed.insert(id);
  }
  const bool gentle = std::any_of(farm_.jobs.begin(), farm_.jobs.end(), [](const auto& entry) {
    return wants_latency(entry.second.channels.tasks) ||
           wants_latency(entry.second.channels.results);
  });
  const bool concerns_all = std::exchange(farm_.gentle, gentle) != gentle;
  for (const auto& [id, job] : farm_.jobs) {
    if (!concerns_all && !changed.contains(id)) continue;
    send(job.submitter, farm_.hints_for(job, job.submitted_as));
    std::set<PeerId> workers;
    for (const auto& [key, assignment] : job.assignments) workers.insert(key.first);
    for (const PeerId& worker : workers) send(worker, farm_.hints_for(job, id));
  }
}

void Dispatcher::answer_with_hints(const PeerId& submitter, wire::JobId submitted_as) {
  if (!farm_.peers.at(submitter).hello.streams) return;
  wire::HintsInForce answer{submitted_as};
  if (const auto id = find_job(submitter, submitted_as)) {
    answer = farm_.hints_for(farm_.jobs.at(*id), submitted_as);
  }
  answer.answer = true;
  send(submitter, std::move(answer));
}

}  // namespace dicemill
