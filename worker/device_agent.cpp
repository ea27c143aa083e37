#include "worker/device_agent.hpp"

#include <utility>

#include "base/error.hpp"

namespace dicemill {
namespace {

// Killing costs the other jobs a reload, so a range that nobody wants gets time to end by itself.
constexpr auto time_for_closed_work = std::chrono::seconds(1);
// One death may be the host's fault.
constexpr int crashed_loads_to_refuse = 2;

}  // namespace

DeviceAgent::DeviceAgent(wire::AddDevice description, bool is_gpu, Command executor,
                         Duration wedged_after, Log log)
    : description_(std::move(description)),
      is_gpu_(is_gpu),
      command_(std::move(executor)),
      log_(std::move(log)),
      wedge_(wedged_after) {}

void DeviceAgent::allow(Allowance allowance, TimePoint now) {
  allowance_ = std::move(allowance);
  if (executor_ && allowance_.stop_for && !stopped_since_) {
    executor_->stop();
    stopped_since_ = now;
  }
  if (executor_ && !allowance_.stop_for) {
    if (!allowance_.cpus.empty()) confine_to(family_of(executor_->pid()), allowance_.cpus);
    if (stopped_since_) {
      executor_->resume();
      if (has_work()) time_stopped_ += now - *stopped_since_;
      stopped_since_.reset();
    }
  }
  std::vector<wire::JobId> put_off;
  for (const auto& [id, job] : jobs_) {
    if (job.awaited && !job.sent) put_off.push_back(id);
  }
  for (const wire::JobId id : put_off) send_job(id);
}

void DeviceAgent::load(const wire::LoadJob& order) {
  if (jobs_.emplace(order.job, KnownJob{order}).second) send_job(order.job);
}

void DeviceAgent::run(const wire::Lease& lease, const wire::Message& batch) {
  // A job that is not here was refused, which gives its leases back.
  if (!jobs_.contains(lease.job)) return;
  if (allowance_.threads == 0) {
    reports_.emplace_back(wire::LeaseReturned{lease.job, lease.lease, lease.device});
    return;
  }
  if (!send_job(lease.job)) return;
  if (jobs_.at(lease.job).batches_sent.insert(lease.batch).second) executor_->send(batch);
  executor_->send(lease);
  orders_.push_back({lease.job, lease.lease});
}

void DeviceAgent::revoke(wire::LeaseId lease) {
  for (Order& order : orders_) order.revoked |= order.lease == lease;
}

bool DeviceAgent::send_job(wire::JobId id) {
  if (allowance_.threads == 0) return false;  // `allow` comes back to it
  try {
    if (!executor_) {
      executor_ = std::make_unique<ExecutorProcess>(command_);
      if (!allowance_.cpus.empty()) confine_to({executor_->pid()}, allowance_.cpus);
    }
  } catch (const Error& error) {
    refuse(id, error.what());
    return false;
  }
  KnownJob& job = jobs_.at(id);
  if (!std::exchange(job.sent, true)) {
    executor_->send(job.order);
    orders_.push_back({id});
  }
  return true;
}

void DeviceAgent::close_batch(const wire::CloseBatch& batch) {
  const auto job = jobs_.find(batch.job);
  if (job != jobs_.end() && job->second.batches_sent.erase(batch.batch) > 0) executor_->send(batch);
}

void DeviceAgent::close_job(wire::JobId job) {
  if (jobs_.erase(job) > 0 && executor_) executor_->send(wire::CloseJob{job});
  if (jobs_.empty()) retire_executor();
}

void DeviceAgent::reset() {
  jobs_.clear();
  retire_executor();
  reports_.clear();
}

std::vector<wire::Message> DeviceAgent::poll(TimePoint now) {
  while (executor_) {
    if (auto answer = executor_->receive()) {
      accept(std::move(*answer));
    } else {
      if (const auto cause = executor_->death()) blame(*cause);
      break;
    }
  }
  watch_executor(now);
  stop_stale_work(now);
  dying_.remove_if([](const auto& executor) { return executor->death().has_value(); });
  return std::exchange(reports_, {});
}

void DeviceAgent::accept(wire::Message answer) {
  if (std::holds_alternative<wire::Goodbye>(answer)) return retire_executor();
  if (orders_.empty()) return executor_->kill();
  const Order order = orders_.front();
  auto* done = std::get_if<wire::LeaseDone>(&answer);
  const auto* refusal = std::get_if<wire::JobRefused>(&answer);
  const bool fits = order.lease ? done != nullptr && done->lease == *order.lease
                                : std::holds_alternative<wire::JobLoaded>(answer);
  if (!fits && refusal == nullptr) return executor_->kill();

  orders_.pop_front();
  kill_at_.reset();
  wedge_.reset();
  // The broker sizes leases by this time.
  const double stopped = in_seconds(std::exchange(time_stopped_, {}));
  if (done != nullptr && done->seconds > stopped) done->seconds -= stopped;
  const auto job = jobs_.find(order.job);
  if (job == jobs_.end()) return;
  if (refusal != nullptr) {
    refuse(order.job, refusal->reason);
    return close_job(order.job);
  }
  job->second.crashed_loads = 0;
  job->second.awaited = false;
  reports_.push_back(std::move(answer));
}

void DeviceAgent::blame(const std::string& cause) {
  log_(fmt::format("{}: {}", description_.device, cause));
  if (!orders_.empty() && jobs_.contains(orders_.front().job)) {
    const Order order = orders_.front();
    if (order.lease) {
      reports_.emplace_back(
          wire::LeaseCrashed{order.job, *order.lease, description_.device, cause});
      orders_.pop_front();
    } else if (++jobs_.at(order.job).crashed_loads >= crashed_loads_to_refuse) {
      refuse(order.job, "while loading the job, " + cause);
    }
  }
  retire_executor();
}

void DeviceAgent::refuse(wire::JobId job, const std::string& reason) {
  log_(fmt::format("{} refused job {}: {}", description_.device, job, reason));
  reports_.emplace_back(wire::JobRefused{job, description_.device, reason});
  jobs_.erase(job);
}

// The leases that it held go back to the broker; loads that it owed go to its successor.
void DeviceAgent::retire_executor() {
  if (!executor_) return;
  executor_->kill();
  dying_.push_back(std::move(executor_));
  kill_at_.reset();
  stopped_since_.reset();
  time_stopped_ = {};
  wedge_.reset();
  for (auto& [id, job] : jobs_) {
    job.sent = false;
    job.batches_sent.clear();
  }
  for (const Order& order : std::exchange(orders_, {})) {
    if (!jobs_.contains(order.job)) continue;
    if (order.lease) {
      reports_.emplace_back(wire::LeaseReturned{order.job, *order.lease, description_.device});
    } else {
      send_job(order.job);
    }
  }
}

void DeviceAgent::watch_executor(TimePoint now) {
  if (!computes()) {
    wedge_.reset();
    // The end of a stopped executor also frees its memory.
    if (stopped_since_ && now >= *stopped_since_ + allowance_.stop_for.value_or(Duration())) {
      retire_executor();
    }
  } else if (wedge_.is_wedged(executor_->pid(), now)) {
    blame(fmt::format("the executor hung: it used no CPU time for {:g} s",
                      in_seconds(wedge_.patience())));
  }
}

void DeviceAgent::stop_stale_work(TimePoint now) {
  if (orders_.empty() || (jobs_.contains(orders_.front().job) && !orders_.front().revoked)) return;
  if (!kill_at_) kill_at_ = now + time_for_closed_work;
  if (now >= *kill_at_) retire_executor();
}

void DeviceAgent::add_to(Waiting& waiting) const {
  if (executor_) executor_->add_to(waiting);
  for (const auto& executor : dying_) executor->add_to(waiting);
  if (kill_at_) waiting.until(*kill_at_);
  if (stopped_since_) waiting.until(*stopped_since_ + allowance_.stop_for.value_or(Duration()));
  wedge_.add_to(waiting);
}

}  // namespace dicemill
