#include "worker/run_once_jobs.hpp"

#include <algorithm>

namespace dicemill {
namespace {

// A lease hands back its unbegun items once it has waited or run this long, or once its result is
// this large.
constexpr auto longest_wait = std::chrono::seconds(1);
constexpr auto longest_run = std::chrono::milliseconds(400);
constexpr std::size_t largest_result = 1U << 20U;
// Quick items go to a thread in bundles that take about this long, so that it does not idle between
// them.
constexpr double bundle_seconds = 0.01;
constexpr double largest_bundle = 64;
constexpr auto time_to_begin_bundle = std::chrono::milliseconds(50);
// How long a job is kept if no broker asks about it.
constexpr auto longest_keep = std::chrono::hours(1);

void set_job(wire::Message& message, wire::JobId job) {
  std::visit(
      [job](auto& body) {
        if constexpr (requires { body.job; }) body.job = job;
      },
      message);
}

std::vector<std::string> contents_of(const wire::LoadJob& order) {
  std::vector<std::string> contents = {std::to_string(order.retries)};
  for (const wire::FileRef& file : order.files) {
    contents.push_back(file.hash + (file.executable ? "x" : "-") + file.name);
  }
  return contents;
}

}  // namespace

bool RunOnceJobs::has(wire::JobId number) const {
  return std::any_of(jobs_.begin(), jobs_.end(),
                     [number](const auto& entry) { return entry.second.number == number; });
}

wire::KeptJobs RunOnceJobs::keys() const {
  wire::KeptJobs kept;
  for (const auto& [key, job] : jobs_) kept.keys.push_back(key);
  return kept;
}

bool RunOnceJobs::holds_leases() const {
  return std::any_of(jobs_.begin(), jobs_.end(),
                     [](const auto& entry) { return entry.second.holds_leases(); });
}

bool RunOnceJobs::awaits_claims() const {
  return std::any_of(jobs_.begin(), jobs_.end(), [](const auto& entry) {
    return !entry.second.number && entry.second.holds_leases();
  });
}

void RunOnceJobs::load(const wire::LoadJob& order) {
  Job& job = jobs_[order.key];
  job.number = order.job;
  Copy& copy = job.copies[order.device];
  // Whoever resumes a job may have changed its files.
  if (std::vector<std::string> contents = contents_of(order); contents != copy.contents) {
    copy = {job.locals.emplace_back(++last_local_), std::move(contents)};
    set_job(orders_.emplace_back(order), copy.local);
    for (const auto& [number, batch] : job.batches)
      set_job(orders_.emplace_back(batch), copy.local);
  }
  copy.is_awaited = !copy.is_loaded;
  if (copy.is_loaded) report(job, wire::JobLoaded{0, order.device});
}

void RunOnceJobs::hear_broker(wire::Message message, TimePoint now) {
  if (const auto* question = std::get_if<wire::AskClaims>(&message)) return claim(*question);
  if (const auto* ended = std::get_if<wire::EndedJobs>(&message)) {
    for (const std::uint64_t key : ended->keys) {
      if (const auto job = jobs_.find(key); job != jobs_.end()) close(job);
    }
    return;
  }
  const auto found = std::find_if(jobs_.begin(), jobs_.end(), [&](const auto& entry) {
    return entry.second.number == wire::job_of(message);
  });
  if (found == jobs_.end()) return;
  Job& job = found->second;
  if (auto* lease = std::get_if<wire::Lease>(&message)) {
    take(job, std::move(*lease), now);
  } else if (const auto* released = std::get_if<wire::Release>(&message)) {
    release(job, released->leases);
  } else if (const auto* order = std::get_if<wire::HaltJob>(&message)) {
    halt(job, order->terminate);
  } else if (std::holds_alternative<wire::CloseJob>(message)) {
    close(found);
  } else if (const auto* opened = std::get_if<wire::OpenBatch>(&message)) {
    job.batches[opened->batch] = *opened;
    order_all(job, message);
  } else if (const auto* closed = std::get_if<wire::CloseBatch>(&message)) {
    job.batches.erase(closed->batch);
    order_all(job, message);
  }
}

void RunOnceJobs::order_all(const Job& job, const wire::Message& message) {
  for (const wire::JobId local : job.locals) set_job(orders_.emplace_back(message), local);
}

void RunOnceJobs::take(Job& job, wire::Lease lease, TimePoint now) {
  // If the device has refused the job, the broker has already taken its leases back.
  const auto copy = job.copies.find(lease.device);
  if (copy == job.copies.end()) return;
  if (lease.inputs.size() != lease.range.size()) lease.inputs.clear();
  job.works.push_back({std::move(lease), copy->second.local, now + longest_wait});
}

void RunOnceJobs::claim(const wire::AskClaims& question) {
  wire::Claims answer{question.job, question.serial};
  const auto found = jobs_.find(question.key);
  if (found == jobs_.end()) {
    reports_.emplace_back(std::move(answer));
    return;
  }
  Job& job = found->second;
  job.number = question.job;
  job.is_halted = false;
  job.batches.clear();
  for (auto& [device, copy] : job.copies) copy.is_awaited = false;
  for (const Work& work : job.works) {
    const wire::Lease& lease = work.lease;
    if (work.is_released) continue;
    answer.claims.push_back({lease.batch, lease.lease, lease.device, lease.range});
  }
  for (const auto& [lease, ended] : job.ended) answer.claims.push_back(ended.claim);
  reports_.emplace_back(std::move(answer));
  for (const auto& [lease, ended] : job.ended) report(job, ended.answer);
}

void RunOnceJobs::release(Job& job, const std::vector<wire::LeaseId>& leases) {
  for (const wire::LeaseId lease : leases) {
    if (job.ended.erase(lease) > 0) continue;
    for (Work& work : job.works) {
      if (work.lease.lease != lease || std::exchange(work.is_released, true)) continue;
      if (work.running)
        orders_.emplace_back(wire::Revoke{work.local, *work.running, work.lease.device});
    }
  }
}

void RunOnceJobs::halt(Job& job, bool terminate) {
  job.is_halted = true;
  for (const Work& work : job.works) {
    if (!terminate || !work.running) continue;
    orders_.emplace_back(wire::Revoke{work.local, *work.running, work.lease.device});
  }
}

void RunOnceJobs::close(Jobs::iterator job) {
  order_all(job->second, wire::CloseJob{});
  jobs_.erase(job);
}

void RunOnceJobs::hear_executor(wire::Message message) {
  const wire::JobId local = wire::job_of(message);
  for (auto& [key, job] : jobs_) {
    if (std::find(job.locals.begin(), job.locals.end(), local) == job.locals.end()) continue;
    if (const auto* loaded = std::get_if<wire::JobLoaded>(&message)) {
      const auto copy = job.copies.find(loaded->device);
      if (copy == job.copies.end() || copy->second.local != local) return;
      copy->second.is_loaded = true;
      if (std::exchange(copy->second.is_awaited, false)) report(job, std::move(message));
    } else if (auto* refusal = std::get_if<wire::JobRefused>(&message)) {
      refuse(job, std::move(*refusal));
    } else if (const auto item = wire::lease_answered_by(message)) {
      end_item(job, *item, std::move(message));
    }
    return;
  }
}

void RunOnceJobs::refuse(Job& job, wire::JobRefused refusal) {
  for (auto next = job.works.begin(); next != job.works.end();) {
    const auto work = next++;
    if (work->local != refusal.job) continue;
    work->running.reset();
    shorten(job, *work);
    finish(job, work);
  }
  const auto copy = job.copies.find(refusal.device);
  if (copy == job.copies.end() || copy->second.local != refusal.job) return;
  job.copies.erase(copy);
  report(job, std::move(refusal));
}

void RunOnceJobs::end_item(Job& job, wire::LeaseId item, wire::Message answer) {
  const auto work = std::find_if(job.works.begin(), job.works.end(),
                                 [item](const Work& each) { return each.running == item; });
  if (work == job.works.end()) return;
  if (const auto* crash = std::get_if<wire::LeaseCrashed>(&answer)) {
    shorten(job, *work);
    return finish(job, work, crash->cause);
  }
  const auto* done = std::get_if<wire::LeaseDone>(&answer);
  if (done != nullptr) {
    ++work->done;
    work->total.result += done->result;
    work->total.seconds += done->seconds;
    work->total.loading_seconds += done->loading_seconds;
  }
  if (done == nullptr || work->done == work->given) {
    work->running.reset();
    work->begin_by = {};
  }
  if (done == nullptr || work->total.result.size() > largest_result) work->due = {};
}

void RunOnceJobs::end_session(TimePoint now) {
  for (auto& [key, job] : jobs_) {
    if (std::exchange(job.number, std::nullopt)) job.kept_until = now + longest_keep;
  }
  reports_.clear();
}

void RunOnceJobs::advance(TimePoint now) {
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const auto entry = next++;
    Job& job = entry->second;
    if (!job.number && now >= job.kept_until) {
      close(entry);
      continue;
    }
    std::map<std::string, unsigned> busy;
    for (const Work& work : job.works) busy[work.lease.device] += work.running ? 1 : 0;
    for (auto following = job.works.begin(); following != job.works.end();) {
      const auto work = following++;
      const std::string& device = work->lease.device;
      if (work->is_released || !job.number || job.is_halted || threads_[device] == 0)
        work->due = {};
      if (now >= std::max(work->due, work->begin_by)) shorten(job, *work);
      if (work->running) continue;
      if (work->done == work->lease.range.size()) {
        finish(job, work);
      } else if (busy[device] < threads_[device]) {
        ++busy[device];
        start_items(*work, now);
      }
    }
  }
}

TimePoint RunOnceJobs::deadline() const {
  TimePoint first = TimePoint::max();
  for (const auto& [key, job] : jobs_) {
    if (!job.number) first = std::min(first, job.kept_until);
    for (const Work& work : job.works) {
      if (work.begun() < work.lease.range.size())
        first = std::min(first, std::max(work.due, work.begin_by));
    }
  }
  return first;
}

void RunOnceJobs::start_items(Work& work, TimePoint now) {
  if (work.done == 0) work.due = now + longest_run;
  const double fitting = work.total.seconds > 0
                             ? bundle_seconds * static_cast<double>(work.done) / work.total.seconds
                             : 1;
  const auto count = std::min(static_cast<std::uint64_t>(std::clamp(fitting, 1.0, largest_bundle)),
                              work.lease.range.size() - work.done);
  work.given = work.done + count;
  if (count > 1) work.begin_by = now + time_to_begin_bundle;
  const std::uint64_t first = work.lease.range.begin;
  wire::Lease order{.job = work.local,
                    .batch = work.lease.batch,
                    .lease = work.running.emplace(++last_item_),
                    .device = work.lease.device,
                    .range = {first + work.done, first + work.given},
                    .begin_by = ticks_of(work.begin_by)};
  for (auto item = work.done; item < work.given && !work.lease.inputs.empty(); ++item)
    order.inputs.push_back(std::move(work.lease.inputs[item]));
  orders_.emplace_back(std::move(order));
}

void RunOnceJobs::shorten(Job& job, Work& work) {
  wire::Lease& lease = work.lease;
  if (work.begun() >= lease.range.size()) return;
  lease.range.end = lease.range.begin + work.begun();
  if (work.is_released || work.begun() == 0) return;
  report(job, wire::LeaseShortened{0, lease.lease, lease.device, lease.range});
}

void RunOnceJobs::finish(Job& job, std::list<Work>::iterator work,
                         std::optional<std::string> crash) {
  const wire::Lease& lease = work->lease;
  wire::LeaseDone& total = work->total;
  if (!work->is_released && lease.range.size() == 0) {
    report(job, wire::LeaseReturned{0, lease.lease, lease.device});
  } else if (!work->is_released) {
    Ended& ended = job.ended[lease.lease];
    ended.claim = {lease.batch, lease.lease, lease.device, lease.range, true};
    if (crash) {
      ended.answer = wire::LeaseCrashed{.lease = lease.lease,
                                        .device = lease.device,
                                        .cause = std::move(*crash),
                                        .items_done = work->done,
                                        .result = std::move(total.result)};
    } else {
      total.lease = lease.lease;
      total.device = lease.device;
      ended.answer = std::move(total);
    }
    report(job, ended.answer);
  }
  job.works.erase(work);
}

void RunOnceJobs::report(const Job& job, wire::Message message) {
  if (job.number) set_job(reports_.emplace_back(std::move(message)), *job.number);
}

}  // namespace dicemill
