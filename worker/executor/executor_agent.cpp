#include "worker/executor/executor_agent.hpp"

#include <algorithm>
#include <utility>

#include "common/base/error.hpp"
#include "worker/executor/full_disk.hpp"

namespace dicemill {
namespace {

// A new executor has to load the other jobs again. So a range that is unwanted or overdue gets this
// long to end by itself, from when its turn has come.
constexpr auto grace = std::chrono::seconds(1);
// A single crash while loading may be the host's fault.
constexpr int crashed_loads_to_refuse = 2;

}  // namespace

void ExecutorAgent::allow(const Allowance& allowance, TimePoint now) {
  allowance_ = allowance;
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

void ExecutorAgent::load(const wire::LoadJob& order) {
  if (jobs_.emplace(order.job, KnownJob{order}).second) send_job(order.job);
}

void ExecutorAgent::run(wire::Lease lease, const wire::Message& batch) {
  // A job that is not here was refused, which gives its leases back.
  if (!jobs_.contains(lease.job)) return;
  if (allowance_.threads == 0) {
    reports_.emplace_back(wire::LeaseReturned{lease.job, lease.lease, lease.device});
    return;
  }
  if (!send_job(lease.job)) return;
  const bool has_payload = !std::get<wire::OpenBatch>(batch).payload.empty();
  if (has_payload && jobs_.at(lease.job).batches_sent.insert(lease.batch).second) {
    executor_->send(batch);
  }
  orders_.push_back(
      {lease.job, lease.lease, lease.begin_by, lease.begin_by == 0 ? 1 : lease.range.size()});
  executor_->send(std::move(lease));
}

void ExecutorAgent::revoke(const wire::Revoke& revoked) {
  const auto job = jobs_.find(revoked.job);
  for (Order& order : orders_) {
    if (order.lease != revoked.lease || job == jobs_.end()) continue;
    // Killing the executor would also end the job's other running leases.
    if (job->second.order.per_core) return executor_->send(revoked);
    order.revoked = true;
  }
}

void ExecutorAgent::set_apart(const wire::SetApart& order) {
  for (Order& owed : orders_) owed.overdue |= owed.lease == order.lease;
}

const wire::LoadJob* ExecutorAgent::run_once_job_of(const Order& order) const {
  const auto job = jobs_.find(order.job);
  return order.lease && job != jobs_.end() && job->second.order.once ? &job->second.order : nullptr;
}

bool ExecutorAgent::is_at_unwanted_work() const {
  return has_work() && (!jobs_.contains(orders_.front().job) || orders_.front().revoked);
}

// An item that runs once cannot be taken back from the executor, which may begin it at any time.
bool ExecutorAgent::can_hand_over() const {
  return !is_heir_ && computes() && orders_.front().overdue && !is_at_unwanted_work() &&
         std::none_of(orders_.begin(), orders_.end(),
                      [this](const Order& order) { return run_once_job_of(order) != nullptr; });
}

bool ExecutorAgent::must_hand_over(TimePoint now) const {
  return now >= grace_ends_.value_or(TimePoint::max()) && can_hand_over();
}

void ExecutorAgent::hand_over(ExecutorAgent& heir) {
  const Order order = orders_.front();
  orders_.pop_front();
  setup_.log(fmt::format("{}: a range is overdue in job {}, and goes on beside other jobs",
                         setup_.device, order.job));
  heir.is_heir_ = true;
  heir.allowance_ = allowance_;
  heir.time_stopped_ = time_stopped_;
  heir.jobs_.emplace(order.job, jobs_.at(order.job));
  heir.orders_ = {order};
  heir.executor_ = std::move(executor_);
  forget_executor("its executor was held up");
}

bool ExecutorAgent::send_job(wire::JobId id) {
  if (allowance_.threads == 0) return false;  // `allow` comes back to it
  try {
    if (!executor_) {
      executor_ = std::make_unique<ExecutorProcess>(setup_.command);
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

void ExecutorAgent::close_batch(const wire::CloseBatch& batch) {
  const auto job = jobs_.find(batch.job);
  if (job != jobs_.end() && job->second.batches_sent.erase(batch.batch) > 0) executor_->send(batch);
}

void ExecutorAgent::close_job(wire::JobId job) {
  if (jobs_.erase(job) > 0 && executor_) executor_->send(wire::CloseJob{job});
  if (jobs_.empty()) retire_executor();
}

void ExecutorAgent::reset() {
  jobs_.clear();
  retire_executor();
  reports_.clear();
}

std::vector<wire::Message> ExecutorAgent::poll(TimePoint now) {
  while (executor_ && !has_served()) {
    if (auto answer = executor_->receive()) {
      accept(std::move(*answer));
    } else {
      if (const auto cause = executor_->death()) blame(*cause);
      break;
    }
  }
  watch_executor(now);
  watch_first_order(now);
  if (has_served()) {
    jobs_.clear();
    retire_executor();
  }
  dying_.remove_if([](const auto& executor) { return executor->death().has_value(); });
  return std::exchange(reports_, {});
}

void ExecutorAgent::accept(wire::Message answer) {
  if (std::holds_alternative<wire::Goodbye>(answer)) return retire_executor();
  auto* done = std::get_if<wire::LeaseDone>(&answer);
  const auto* refusal = std::get_if<wire::JobRefused>(&answer);
  const auto lease = wire::lease_answered_by(answer);
  const auto answered = std::find_if(orders_.begin(), orders_.end(), [&](const Order& order) {
    if (refusal != nullptr) return order.job == refusal->job;
    return order.lease == lease && (lease || std::holds_alternative<wire::JobLoaded>(answer));
  });
  if (answered == orders_.end()) return executor_->kill();

  const Order order = *answered;
  if (done == nullptr || --answered->answers_left == 0) orders_.erase(answered);
  grace_ends_.reset();
  hang_detector_.reset();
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

void ExecutorAgent::blame(const std::string& cause) {
  setup_.log(fmt::format("{}: {}", setup_.device, cause));
  if (!orders_.empty() && jobs_.contains(orders_.front().job)) {
    const Order order = orders_.front();
    if (order.lease) {
      reports_.emplace_back(wire::LeaseCrashed{order.job, *order.lease, setup_.device, cause});
      orders_.pop_front();
    } else if (++jobs_.at(order.job).crashed_loads >= crashed_loads_to_refuse) {
      refuse(order.job, "while loading the job, " + cause);
    }
  }
  retire_executor(cause);
}

void ExecutorAgent::refuse(wire::JobId job, const std::string& reason) {
  setup_.log(fmt::format("{} refused job {}: {}", setup_.device, job, reason));
  reports_.emplace_back(wire::JobRefused{job, setup_.device, with_disk_advice(reason)});
  jobs_.erase(job);
}

void ExecutorAgent::retire_executor(const std::string& why) {
  if (!executor_) return;
  allowance_.needs_memory ? executor_->kill() : executor_->end();
  dying_.push_back(std::move(executor_));
  forget_executor(why);
}

// The leases that it held go back to the broker; loads that it owed go to its successor.
void ExecutorAgent::forget_executor(const std::string& why) {
  grace_ends_.reset();
  stopped_since_.reset();
  time_stopped_ = {};
  hang_detector_.reset();
  for (auto& [id, job] : jobs_) {
    job.sent = false;
    job.batches_sent.clear();
  }
  for (const Order& order : std::exchange(orders_, {})) {
    if (!jobs_.contains(order.job)) continue;
    if (run_once_job_of(order) != nullptr) {
      // It may have begun, so only its submitter can say whether to run it again.
      reports_.emplace_back(wire::LeaseCrashed{order.job, *order.lease, setup_.device, why});
    } else if (order.lease) {
      reports_.emplace_back(wire::LeaseReturned{order.job, *order.lease, setup_.device});
    } else {
      send_job(order.job);
    }
  }
}

std::optional<TimePoint> ExecutorAgent::hand_back_at() const {
  const bool is_irreplaceable =
      std::any_of(orders_.begin(), orders_.end(), [&](const Order& order) {
        const wire::LoadJob* job = run_once_job_of(order);
        return job != nullptr && job->retries == 0;
      });
  if (!stopped_since_ || (is_irreplaceable && !allowance_.needs_memory)) return std::nullopt;
  // Until no more items may begin, we could not tell which have.
  TimePoint time = *stopped_since_ + allowance_.stop_for.value_or(Duration());
  for (const Order& order : orders_) time = std::max(time, TimePoint(Duration(order.begin_by)));
  return time;
}

void ExecutorAgent::watch_executor(TimePoint now) {
  if (!computes()) {
    hang_detector_.reset();
    // Ending a stopped executor also frees its memory for the owner.
    if (now >= hand_back_at().value_or(TimePoint::max())) {
      retire_executor("its worker ended it: " + allowance_.reason);
    }
  } else if (hang_detector_.is_hung(executor_->pid(), now)) {
    blame(fmt::format("the executor hung: it used no CPU time for {:g} s",
                      in_seconds(hang_detector_.patience())));
  }
}

void ExecutorAgent::watch_first_order(TimePoint now) {
  if (!is_at_unwanted_work() && !can_hand_over()) return grace_ends_.reset();
  if (!grace_ends_) grace_ends_ = now + grace;
  if (is_at_unwanted_work() && now >= *grace_ends_) retire_executor();
}

void ExecutorAgent::add_to(Waiting& waiting) const {
  if (executor_) executor_->add_to(waiting);
  for (const auto& executor : dying_) executor->add_to(waiting);
  if (grace_ends_) waiting.until(*grace_ends_);
  if (const auto time = hand_back_at()) waiting.until(*time);
  hang_detector_.add_to(waiting);
}

}  // namespace dicemill
