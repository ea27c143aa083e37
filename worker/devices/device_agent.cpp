#include "worker/devices/device_agent.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "worker/run_once_jobs.hpp"

namespace dicemill {

DeviceAgent::DeviceAgent(wire::AddDevice description, bool is_gpu, Command executor,
                         Duration wedged_after, Log log)
    : description_(std::move(description)),
      is_gpu_(is_gpu),
      setup_{description_.device, std::move(executor), wedged_after, std::move(log)} {
  agents_.try_emplace(std::nullopt, setup_);
}

bool DeviceAgent::has_work() const {
  return std::any_of(agents_.begin(), agents_.end(),
                     [](const auto& entry) { return entry.second.has_work(); }) ||
         std::any_of(apart_.begin(), apart_.end(), std::mem_fn(&ExecutorAgent::has_work));
}

bool DeviceAgent::computes() const {
  return std::any_of(agents_.begin(), agents_.end(),
                     [](const auto& entry) { return entry.second.computes(); }) ||
         std::any_of(apart_.begin(), apart_.end(), std::mem_fn(&ExecutorAgent::computes));
}

void DeviceAgent::allow(Allowance allowance, TimePoint now) {
  allowance_ = std::move(allowance);
  for (auto& [job, agent] : agents_) agent.allow(allowance_, now);
  for (ExecutorAgent& agent : apart_) agent.allow(allowance_, now);
}

void DeviceAgent::load(const wire::LoadJob& order) {
  if (order.per_core) {
    agents_.try_emplace(order.job, setup_).first->second.allow(allowance_, Clock::now());
  }
  agent_of(order.job).load(order);
}

void DeviceAgent::run(wire::Lease lease, const wire::Message& batch) {
  ExecutorAgent& agent = agent_of(lease.job);
  agent.run(std::move(lease), batch);
}

void DeviceAgent::revoke(const wire::Revoke& revoked) {
  agent_of(revoked.job).revoke(revoked);
  for (ExecutorAgent& agent : apart_) agent.revoke(revoked);
}

void DeviceAgent::close_job(wire::JobId job) {
  agent_of(job).close_job(job);
  for (ExecutorAgent& agent : apart_) agent.close_job(job);
}

void DeviceAgent::reset() {
  for (ExecutorAgent& agent : apart_) agent.reset();
  for (auto& [job, agent] : agents_) {
    if (!job || !RunOnceJobs::is_local(*job)) agent.reset();
  }
}

void DeviceAgent::end() {
  for (auto& [job, agent] : agents_) agent.reset();
  for (ExecutorAgent& agent : apart_) agent.reset();
}

std::vector<wire::Message> DeviceAgent::poll(TimePoint now) {
  if (shared().must_hand_over(now)) shared().hand_over(apart_.emplace_back(setup_));
  std::vector<wire::Message> reports;
  for (ExecutorAgent& agent : apart_) {
    for (auto& report : agent.poll(now)) {
      // A job that was refused is loaded anew, if at all.
      if (std::holds_alternative<wire::JobRefused>(report))
        shared().close_job(wire::job_of(report));
      reports.push_back(std::move(report));
    }
  }
  apart_.remove_if(std::mem_fn(&ExecutorAgent::is_spent));
  for (auto& [job, agent] : agents_) {
    for (auto& report : agent.poll(now)) reports.push_back(std::move(report));
  }
  std::erase_if(agents_, [](const auto& entry) { return entry.first && entry.second.is_spent(); });
  return reports;
}

void DeviceAgent::add_to(Waiting& waiting) const {
  for (const auto& [job, agent] : agents_) agent.add_to(waiting);
  for (const ExecutorAgent& agent : apart_) agent.add_to(waiting);
}

ExecutorAgent& DeviceAgent::agent_of(wire::JobId job) {
  const auto own = agents_.find(job);
  return own != agents_.end() ? own->second : shared();
}

}  // namespace dicemill
