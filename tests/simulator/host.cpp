#include <algorithm>
#include <utility>

#include "tests/simulator/actors.hpp"

namespace dicemill::simulator {
namespace {

constexpr double lease_overhead_seconds = 1e-4;
constexpr double seconds_to_hand_back = 3;
constexpr double seconds_after_revoking = 1;
// Far longer than a real worker waits, so that mostly duplicates have to help.
constexpr double seconds_to_notice_a_wedge = 60;

}  // namespace

Host::Host(World& world, const AllWork& work, const std::string& name, double slowness,
           Health health)
    : Peer(world, Role::worker, name), work_(work), slowness_(slowness), health_(health) {
  devices_["cpu"];
  if (world.chance(0.25)) devices_["gpu"];
}

void Host::start_session() {
  loaded_.clear();
  on_cores_.clear();
  batches_.clear();
  for (auto& [id, device] : devices_) {
    device.queue.clear();
    send(wire::AddDevice{id, health_ == Health::sound ? "sound" : "bad", {"any"}, threads_});
  }
  tell_availability();
  if (!once_jobs_.empty()) send(once_jobs_.keys());
}

void Host::end_session() {
  once_jobs_.end_session(world_.clock());
  serve_once_jobs();
}

void Host::handle(const wire::Message& message) {
  const bool is_load = std::holds_alternative<wire::LoadJob>(message);
  if ((once_jobs_.has(wire::job_of(message)) && !is_load) ||
      std::holds_alternative<wire::AskClaims>(message) ||
      std::holds_alternative<wire::EndedJobs>(message)) {
    once_jobs_.hear_broker(message, world_.clock());
    serve_once_jobs();
  } else if (is_load && std::get<wire::LoadJob>(message).key != 0) {
    once_jobs_.load(std::get<wire::LoadJob>(message));
    serve_once_jobs();
  } else if (const auto* lease = std::get_if<wire::Lease>(&message)) {
    take(*lease);
  } else if (const auto* order = std::get_if<wire::LoadJob>(&message)) {
    if (health_ == Health::refuses) return send(wire::JobRefused{order->job, order->device});
    after(world_.spread(0.001, 1), [this, order = *order] {
      loaded_[{order.job, order.device}] = order.per_core;
      send(wire::JobLoaded{order.job, order.device});
    });
  } else if (const auto* opened = std::get_if<wire::OpenBatch>(&message)) {
    batches_[{opened->job, opened->batch}] = work_.at(std::stoul(opened->payload));
  } else if (const auto* finished = std::get_if<wire::CloseBatch>(&message)) {
    batches_.erase({finished->job, finished->batch});
  } else if (const auto* closed = std::get_if<wire::CloseJob>(&message)) {
    for (auto& [id, device] : devices_) {
      const auto is_closed = [&](const Task& task) { return task.lease.job == closed->job; };
      if (std::any_of(device.queue.begin(), device.queue.end(), is_closed)) return_all(device);
    }
  } else if (const auto* revoked = std::get_if<wire::Revoke>(&message)) {
    if (on_cores_.erase(revoked->lease) > 0) {
      return send(wire::LeaseReturned{revoked->job, revoked->lease, revoked->device});
    }
    Device& device = devices_.at(revoked->device);
    for (Task& task : device.queue) task.is_revoked |= task.lease.lease == revoked->lease;
    if (device.queue.empty() || !device.queue.front().is_revoked) return;
    end_run_after(seconds_after_revoking, device, [this, &device] { return_all(device); });
  }
}

void Host::serve_once_jobs() {
  const bool yields = world_.now() < yields_until_;
  for (const auto& [id, device] : devices_) once_jobs_.lend(id, yields ? 0 : threads_);
  once_jobs_.advance(world_.clock());
  for (const auto& report : once_jobs_.take_reports()) send(report);
  for (const auto& order : once_jobs_.take_orders()) {
    if (const auto* lease = std::get_if<wire::Lease>(&order)) {
      begin_item(*lease);
    } else if (const auto* load = std::get_if<wire::LoadJob>(&order)) {
      wire::Message answer = wire::JobLoaded{load->job, load->device};
      if (health_ == Health::refuses) answer = wire::JobRefused{load->job, load->device};
      after_all(world_.spread(0.001, 1), [this, answer] { answer_once_jobs(answer); });
    } else if (const auto* opened = std::get_if<wire::OpenBatch>(&order)) {
      once_batches_[{opened->job, opened->batch}] = work_.at(std::stoul(opened->payload));
    } else if (const auto* revoked = std::get_if<wire::Revoke>(&order)) {
      if (running_items_.erase(revoked->lease) == 0) continue;
      const wire::LeaseReturned answer{revoked->job, revoked->lease, revoked->device};
      after_all(0.01, [this, answer] { answer_once_jobs(answer); });
    } else if (const auto* closed = std::get_if<wire::CloseJob>(&order)) {
      std::erase_if(running_items_,
                    [&](const auto& entry) { return entry.second.job == closed->job; });
    }
  }
  if (once_jobs_.deadline() >= alarm_) return;
  alarm_ = once_jobs_.deadline();
  after_all(in_seconds(alarm_ - world_.clock()) + 1e-6, [this] {
    alarm_ = TimePoint::max();
    serve_once_jobs();
  });
}

void Host::begin_item(const wire::Lease& lease) {
  const auto batch = once_batches_.find({lease.job, lease.batch});
  if (batch == once_batches_.end()) throw Violation("an item came without its payload");
  const Work& work = batch->second;
  auto& [host, began] = work.runs->last[lease.range.begin];
  // One that wakes after it was given up on may begin a lease before it hears of that.
  const bool is_late = has_overstayed_since(world_.now() - 0.001);
  if (host != nullptr && host->is_alive() && !host->has_overstayed_since(began) && !is_late &&
      !work.runs->may_start_over) {
    throw Violation(fmt::format("item {} of batch {} began again", lease.range.begin, lease.batch));
  }
  work.runs->repeated += host != nullptr ? 1 : 0;
  host = this;
  began = world_.now();

  const double luck = world_.is_stormy && world_.chance(0.01) ? 30 : world_.spread(0.7, 1.4);
  const double seconds = luck * std::min(slowness_, 30.0) * work.item_seconds;
  wire::Message answer =
      wire::LeaseDone{lease.job, lease.lease, lease.device, lease.inputs.at(0), seconds};
  if (health_ == Health::crashes || work.poison == lease.range.begin) {
    answer = wire::LeaseCrashed{lease.job, lease.lease, lease.device, "no chance"};
  }
  running_items_[lease.lease] = lease;
  after_all(seconds, [this, answer, lease] {
    if (running_items_.erase(lease.lease) == 0) return;
    if (lease.range.size() > 1 && std::holds_alternative<wire::LeaseDone>(answer)) {
      once_jobs_.hear_executor(answer);
      wire::Lease rest = lease;
      ++rest.range.begin;
      rest.inputs.erase(rest.inputs.begin());
      if (ticks_of(world_.clock()) < lease.begin_by) {
        begin_item(rest);
        return serve_once_jobs();
      }
      return answer_once_jobs(wire::LeaseReturned{lease.job, lease.lease, lease.device});
    }
    answer_once_jobs(answer);
  });
}

void Host::answer_once_jobs(const wire::Message& answer) {
  once_jobs_.hear_executor(answer);
  serve_once_jobs();
}

void Host::take(const wire::Lease& lease) {
  const auto batch = batches_.find({lease.job, lease.batch});
  if (batch == batches_.end()) throw Violation("a lease came without its payload");
  if (!loaded_.contains({lease.job, lease.device})) throw Violation("a job was not loaded");
  if (loaded_.at({lease.job, lease.device})) return run_on_core({lease, batch->second});
  Device& device = devices_.at(lease.device);
  device.queue.push_back({lease, batch->second});
  if (world_.now() < yields_until_) return return_all(device);
  if (device.queue.size() == 1) start(device);
}

void Host::start(Device& device) {
  ++device.run;
  if (device.queue.empty()) return;
  const Task& task = device.queue.front();
  const wire::Lease lease = task.lease;
  if (task.is_revoked) {
    end_run_after(seconds_after_revoking, device, [this, &device] { return_all(device); });
  }
  if (std::exchange(will_wedge_, false)) {
    return end_run_after(seconds_to_notice_a_wedge, device,
                         [this, &device] { crash(device, "chance"); });
  }
  const double seconds = lease_overhead_seconds + world_.spread(0.7, 1.4) * slowness_ *
                                                      task.work.item_seconds *
                                                      static_cast<double>(lease.range.size());
  const std::uint64_t poison = task.work.poison.value_or(UINT64_MAX);
  if (health_ == Health::crashes || (lease.range.begin <= poison && poison < lease.range.end)) {
    return end_run_after(world_.between(0.01, 0.02) + seconds / 2, device,
                         [this, &device] { crash(device, "no chance"); });
  }
  end_run_after(seconds, device, [this, &device, lease, seconds] {
    if (world_.now() < yields_until_) return return_all(device);
    send(wire::LeaseDone{lease.job, lease.lease, lease.device,
                         std::to_string(lease.range.begin ^ lease.range.end), seconds});
    device.queue.pop_front();
    start(device);
  });
}

void Host::run_on_core(const Task& task) {
  const wire::Lease& lease = task.lease;
  const std::uint64_t left =
      task.work.once && world_.chance(0.1) ? world_.below(lease.range.size()) : 0;
  const Range range{lease.range.begin, lease.range.end - left};
  const double seconds = lease_overhead_seconds + world_.spread(0.7, 1.4) * slowness_ *
                                                      task.work.item_seconds *
                                                      static_cast<double>(range.size());
  const std::uint64_t poison = task.work.poison.value_or(UINT64_MAX);
  wire::Message answer = wire::LeaseDone{
      lease.job, lease.lease, lease.device, std::to_string(range.begin ^ range.end), seconds, left};
  if (health_ == Health::crashes || (range.begin <= poison && poison < range.end)) {
    answer = wire::LeaseCrashed{lease.job,
                                lease.lease,
                                lease.device,
                                "no chance",
                                {health_ == Health::crashes ? range.begin : poison}};
  }
  on_cores_.insert(lease.lease);
  after(seconds, [this, answer, id = lease.lease] {
    if (on_cores_.erase(id) > 0) send(answer);
  });
}

void Host::end_run_after(double seconds, Device& device, const std::function<void()>& end) {
  after(seconds, [&device, end, run = device.run] {
    if (run == device.run && !device.queue.empty()) end();
  });
}

void Host::crash(Device& device, const std::string& cause) {
  const wire::Lease lease = device.queue.front().lease;
  send(wire::LeaseCrashed{lease.job, lease.lease, lease.device, cause});
  device.queue.pop_front();
  return_all(device);
}

void Host::return_all(Device& device) {
  for (const Task& task : std::exchange(device.queue, {})) {
    send(wire::LeaseReturned{task.lease.job, task.lease.lease, task.lease.device});
  }
  ++device.run;
}

void Host::kill_an_executor() {
  Device& device = devices_.at("cpu");
  end_run_after(0, device, [this, &device] { crash(device, "chance"); });
}

void Host::yield(double seconds) {
  yields_until_ = world_.now() + seconds;
  after(0, [this] { tell_availability(); });
}

void Host::tell_availability() {
  const double left = yields_until_ - world_.now();
  for (auto& [id, device] : devices_) {
    send(wire::Availability{id, left > 0 ? 0U : threads_, "yielding"});
    if (left <= seconds_to_hand_back) continue;
    end_run_after(seconds_to_hand_back, device, [this, held = &device] { return_all(*held); });
  }
  serve_once_jobs();
  if (left > 0) after(left + 1e-6, [this] { tell_availability(); });
}

}  // namespace dicemill::simulator
