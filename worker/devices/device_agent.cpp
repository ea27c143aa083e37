#include "worker/devices/device_agent.hpp"

#include <algorithm>
#include <utility>

#include "worker/run_once_jobs.hpp"

namespace dicemill {

DeviceAgent::DeviceAgent(wire::AddDevice description, bool is_gpu, Command executor,
                         Duration wedged_after, Log log)
    : description_(std::move(description)),
      is_gpu_(is_gpu),
      setup_{description_.device, std::move(executor), wedged_after, std::move(log)} {
  agents_.emplace(std::nullopt, setup_);
}

bool DeviceAgent::has_work() const {
  return std::any_of(agents_.begin(), agents_.end(),
                     [](const auto& entry) { return entry.second.has_work(); });
}

bool DeviceAgent::computes() const {
  return std::any_of(agents_.begin(), agents_.end(),
                     [](const auto& entry) { return entry.second.computes(); });
}

void DeviceAgent::allow(Allowance allowance, TimePoint now) {
  allowance_ = std::move(allowance);
  for (auto& [job, agent] : agents_) agent.allow(allowance_, now);
}

void DeviceAgent::load(const wire::LoadJob& order) {
  if (order.per_core && !agents_.contains(order.job))
    agents_.emplace(order.job, setup_)->second.allow(allowance_, Clock::now());
  agent_of(order.job).load(order);
}

void DeviceAgent::run(wire::Lease lease, const wire::Message& batch) {
  ExecutorAgent& agent = agent_of(lease.job);
  agent.run(std::move(lease), batch);
}

void DeviceAgent::revoke(const wire::Revoke& revoked) {
  for (auto& [job, agent] : agents_) agent.revoke(revoked);
}

void DeviceAgent::close_job(wire::JobId job) {
  for (auto& [key, agent] : agents_) agent.close_job(job);
}

void DeviceAgent::reset() {
  for (auto& [job, agent] : agents_) {
    if (!job || !RunOnceJobs::is_local(*job)) agent.reset();
  }
}

void DeviceAgent::end() {
  for (auto& [job, agent] : agents_) agent.reset();
}

std::vector<wire::Message> DeviceAgent::poll(TimePoint now) {
  if (shared().must_hand_over(now))
    shared().hand_over(agents_.emplace(std::nullopt, setup_)->second);
  std::vector<wire::Message> reports;
  for (auto& [job, agent] : agents_) {
    for (auto& report : agent.poll(now)) {
      // A job that was refused where it was set apart is loaded anew, if at all.
      if (&agent != &shared() && std::holds_alternative<wire::JobRefused>(report))
        shared().close_job(wire::job_of(report));
      reports.push_back(std::move(report));
    }
  }
  std::erase_if(agents_, [this](const auto& entry) {
    return &entry.second != &shared() && entry.second.is_spent();
  });
  return reports;
}

void DeviceAgent::add_to(Waiting& waiting) const {
  for (const auto& [job, agent] : agents_) agent.add_to(waiting);
}

ExecutorAgent& DeviceAgent::agent_of(wire::JobId job) {
  const auto own = agents_.find(job);
  return own != agents_.end() ? own->second : shared();
}

}  // namespace dicemill
