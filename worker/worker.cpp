#include "worker/worker.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "kernels/cpu/top_level.hpp"
#include "worker/executor/executor_settings.hpp"

namespace dicemill {
namespace {

// More threads than a container's quota pays for would only be throttled.
unsigned usable_cores() {
  const double cores = available_cores();
  return static_cast<unsigned>(std::min(cores, std::ceil(cpu_quota("/").value_or(cores))));
}

}  // namespace

Worker::Worker(const Token& token, WorkerOptions options, int stop)
    : options_(std::move(options)),
      stop_(stop),
      address_(token.address.text()),
      owner_(options_.owner, Clock::now()),
      suspended_(options_.time_suspended()),
      link_(network_, token,
            {.role = Role::worker,
             .instance = instance_,
             .name = options_.name,
             .dedicated = options_.dedicated,
             .host = options_.host,
             .keeps = true,
             .sets_apart = true}),
      files_(network_, token, options_.confinement) {
  require_role(token, Role::worker);
  find_devices();
}

void Worker::find_devices() {
  const Device cpu = find_cpu(options_.devices.cpu_level);
  const std::string& choice = options_.devices.device;
  std::vector<Device> found;
  if (choice != "opencl") found.push_back(cpu);
  if (choice.empty() && cpu.left_out.empty()) {
    // The CPU device starts work without waiting for this search.
    search_.emplace(options_.program, choice, options_.confinement);
  } else if (choice != "cpu") {
    const auto more = search_.emplace(options_.program, choice, options_.confinement).finish(stop_);
    found.insert(found.end(), more.begin(), more.end());
  }
  add_devices(found);
  if (!agents_.empty()) return;

  std::string reasons;
  for (const Device& device : found)
    reasons += fmt::format("; {}: {}", device.name, device.left_out);
  if (choice != "opencl") throw InputError("this machine has no usable device{}", reasons);
  throw InputError(
      "--device opencl: this machine has no usable OpenCL device{}. Install your GPU's driver (or "
      "pocl-opencl-icd, for the CPU); `dicemill doctor` shows what it finds",
      reasons);
}

void Worker::add_devices(const std::vector<Device>& found) {
  for (const Device& device : found) {
    if (device.left_out.empty()) {
      add_device(device);
    } else {
      options_.log(fmt::format("left out {} ({}): {}", device.id, device.name, device.left_out));
    }
  }
}

void Worker::finish_search() {
  if (!search_) return;
  try {
    if (const auto found = search_->poll()) add_devices(*found);
  } catch (const Error& error) {
    options_.log(fmt::format("left out all OpenCL devices: {}", error.what()));
    search_.reset();
  }
}

void Worker::add_device(const Device& device) {
  const unsigned wanted = options_.devices.threads;
  const unsigned threads = device.is_gpu ? 1 : (wanted != 0 ? wanted : usable_cores());
  Command command = executor_command(options_.program, {.device = device.id,
                                                        .identity = device.identity,
                                                        .threads = threads,
                                                        .threads_chosen = wanted != 0,
                                                        .idle_priority = !options_.dedicated,
                                                        .confinement = options_.confinement});

  wire::AddDevice description{device.id, device.name.substr(0, wire::longest_name), device.tags,
                              threads};
  if (device.id == "cpu") description.tags.push_back(top_level_tag(device.tags.back()));
  description.tags.insert(description.tags.end(), options_.tags.begin(), options_.tags.end());
  link_.send(description);
  options_.log(fmt::format("using {} ({}){}", device.id, device.name,
                           device.is_gpu ? "" : fmt::format(", threads: {}", threads)));
  agents_.try_emplace(device.id, std::move(description), device.is_gpu, std::move(command),
                      options_.wedged_after, options_.log);
  if (device.is_gpu) owner_.add_gpu();
  apply_policy(Clock::now());
}

Worker::Ending Worker::run() {
  while (!is_readable(stop_)) {
    step();
    const TimePoint now = Clock::now();
    // We are not idle between a job's rounds, nor while we yield to the owner.
    lifetime_.observe(!open_jobs_.empty() || has_work(), now);
    if (now >= lifetime_.drain_start()) return Ending::old;
    if (now >= lifetime_.idle_end()) return Ending::idle;
    wait(std::min(lifetime_.drain_start(), lifetime_.idle_end()));
  }
  return Ending::stopped;
}

void Worker::drain() {
  const TimePoint start = Clock::now();
  owner_.policy().leave();
  apply_policy(start);
  // Commands, unlike other work, are worth finishing for a broker that may come back.
  while ((link_.joined() || once_jobs_.holds_leases()) && !is_readable(stop_) &&
         Clock::now() < lifetime_.drain_end(start)) {
    step();
    if (link_.joined() && !has_work() && !link_.is_sending() && !once_jobs_.awaits_claims()) {
      return say_goodbye(lifetime_.drain_end(start));
    }
    wait(lifetime_.drain_end(start));
  }
}

// The broker drops what it has yet to read of a peer that is gone, so we stay until it has read
// our goodbye. After that it answers our next heartbeat with Rejoin, which ends the session.
void Worker::say_goodbye(TimePoint latest) {
  link_.send(wire::Goodbye{});
  link_.send(wire::Heartbeat{});
  const TimePoint end = std::min(Clock::now() + std::chrono::seconds(1), latest);
  while (link_.joined() && Clock::now() < end) {
    if (link_.next()) continue;
    Waiting waiting;
    link_.add_to(waiting);
    waiting.until(end);
    waiting.wait();
  }
}

void Worker::step() {
  notice_suspension();
  while (auto event = link_.next()) {
    if (auto* message = std::get_if<wire::Message>(&*event)) {
      handle(std::move(*message));
    } else {
      options_.log(std::get<BrokerLink::Trouble>(*event).text + "; trying again");
      forget_jobs();
    }
  }
  pass_on_work();
  finish_search();
}

// While the machine was suspended our clock stood still, but the broker has long given our work to
// others, and a GPU may have lost its memory.
void Worker::notice_suspension() {
  const Duration suspended = options_.time_suspended();
  const Duration slept = suspended - std::exchange(suspended_, suspended);
  if (slept < std::chrono::seconds(1)) return;
  options_.log(
      fmt::format("this machine was suspended for {:.0f} s; joining anew", in_seconds(slept)));
  lifetime_.count_suspension(slept);
  link_.restart();
  forget_jobs();
}

void Worker::handle(wire::Message message) {
  const wire::JobId job = wire::job_of(message);
  if (RunOnceJobs::is_local(job)) return;
  if (std::holds_alternative<wire::CloseJob>(message) ||
      std::holds_alternative<wire::AskClaims>(message)) {
    release_files(job);  // after its claims, a job is loaded anew
  }
  if (const auto* order = std::get_if<wire::LoadJob>(&message)) {
    if (!agents_.contains(order->device)) return;
    open_jobs_.emplace(order->job, order->device);
    files_.fetch(*order);
  } else if (const auto* welcome = std::get_if<wire::Welcome>(&message)) {
    start_session(*welcome);
  } else if (const auto* news = std::get_if<wire::HintsInForce>(&message)) {
    files_.follow(*news);
  } else if (const auto* usage = std::get_if<wire::Usage>(&message)) {
    owner_.hear(*usage, Clock::now());
  } else if (const auto* steer = std::get_if<wire::Steer>(&message)) {
    owner_.policy().steer(*steer, Clock::now());
    apply_policy(Clock::now());
  } else if (once_jobs_.has(job) || std::holds_alternative<wire::AskClaims>(message) ||
             std::holds_alternative<wire::EndedJobs>(message)) {
    once_jobs_.hear_broker(std::move(message), Clock::now());
  } else {
    give_order(std::move(message));
  }
}

void Worker::start_session(const wire::Welcome& welcome) {
  options_.log(fmt::format("joined the farm at {} as {}", address_, welcome.name));
  forget_jobs();
  link_.send(meter_.figures());
  for (const auto& [id, agent] : agents_) {
    link_.send(agent.description());
    tell_availability(agent);
  }
  if (!once_jobs_.empty()) link_.send(once_jobs_.keys());
}

void Worker::give_order(wire::Message message) {
  if (auto* lease = std::get_if<wire::Lease>(&message)) {
    static const wire::Message no_payload = wire::OpenBatch{};
    const auto agent = agents_.find(lease->device);
    const auto batch = batches_.find({lease->job, lease->batch});
    if (agent == agents_.end()) return;
    agent->second.run(std::move(*lease), batch == batches_.end() ? no_payload : batch->second);
  } else if (const auto* opened = std::get_if<wire::OpenBatch>(&message)) {
    wire::Message& place = batches_[{opened->job, opened->batch}];
    place = std::move(message);
  } else if (const auto* finished = std::get_if<wire::CloseBatch>(&message)) {
    batches_.erase({finished->job, finished->batch});
    for (auto& [id, agent] : agents_) agent.close_batch(*finished);
  } else if (const auto* order = std::get_if<wire::LoadJob>(&message)) {
    agents_.at(order->device).load(*order);
  } else if (const auto* closed = std::get_if<wire::CloseJob>(&message)) {
    std::erase_if(batches_, [&](const auto& entry) { return entry.first.first == closed->job; });
    for (auto& [id, agent] : agents_) agent.close_job(closed->job);
  } else if (const auto* revoked = std::get_if<wire::Revoke>(&message)) {
    if (agents_.contains(revoked->device)) agents_.at(revoked->device).revoke(*revoked);
  } else if (const auto* apart = std::get_if<wire::SetApart>(&message)) {
    if (agents_.contains(apart->device)) agents_.at(apart->device).set_apart(*apart);
  }
}

void Worker::release_files(wire::JobId job) {
  std::erase_if(open_jobs_, [job](const auto& entry) { return entry.first == job; });
  files_.close_job(job);
}

void Worker::watch_owner(TimePoint now) {
  const bool gpu_computes = std::any_of(agents_.begin(), agents_.end(), [](const auto& entry) {
    return entry.second.is_gpu() && entry.second.computes();
  });
  const bool gpu_has_job = std::any_of(open_jobs_.begin(), open_jobs_.end(), [&](const auto& open) {
    return agents_.at(open.second).is_gpu();
  });
  if (!owner_.update({has_work(), gpu_computes, gpu_has_job}, now)) return;
  if (meter_.take(owner_.load(), now)) link_.send(meter_.figures());
  apply_policy(now);
  report_usage(now);
}

void Worker::apply_policy(TimePoint now) {
  for (auto& [id, agent] : agents_) {
    const Allowance before = agent.allowance();
    const auto threads = static_cast<unsigned>(agent.description().threads);
    const Allowance after = owner_.policy().allow(threads, agent.is_gpu(), agent.has_work());
    agent.allow(after, now);
    once_jobs_.lend(id, after.threads);
    if (std::tie(after.threads, after.state, after.reason) ==
        std::tie(before.threads, before.state, before.reason)) {
      continue;
    }
    tell_availability(agent);
    if (after.reason == before.reason) continue;
    options_.log(fmt::format("{} lends {} of {} thread{}{}{}", id, after.threads, threads,
                             threads == 1 ? "" : "s", after.reason.empty() ? "" : ": ",
                             after.reason));
  }
}

void Worker::tell_availability(const DeviceAgent& agent) {
  const Allowance& allowance = agent.allowance();
  link_.send(wire::Availability{agent.description().device, allowance.threads, allowance.state,
                                allowance.reason});
}

void Worker::report_usage(TimePoint now) {
  if (options_.host.empty()) return;
  wire::Usage usage{.instance = instance_,
                    .clock = in_seconds(now.time_since_epoch()),
                    .dedicated = options_.dedicated};
  Cpus cpus;
  for (const auto& [id, agent] : agents_) {
    if (!agent.is_gpu()) cpus = agent.allowance().cpus;
    // Between two batches a device has no work, but it will in a moment.
    const bool is_active = agent.computes() || (owner_.is_busy() && !agent.allowance().stop_for);
    if (is_active) usage.wanted += std::max(agent.allowance().threads, 1U);
  }
  if (std::exchange(threads_wanted_, usage.wanted) == 0 && usage.wanted == 0) return;
  if (cpus.empty()) cpus = allowed_cpus();
  usage.cpus.assign(cpus.begin(), cpus.end());
  usage.cpu_seconds = total_cpu_seconds(family_of(getpid()));
  link_.send(usage);
}

bool Worker::has_work() const {
  return std::any_of(agents_.begin(), agents_.end(),
                     [](const auto& entry) { return entry.second.has_work(); });
}

// Jobs and leases belong to a session, except those whose items run once.
void Worker::forget_jobs() {
  once_jobs_.end_session(Clock::now());
  batches_.clear();
  open_jobs_.clear();
  files_.reset();
  for (auto& [id, agent] : agents_) agent.reset();
}

void Worker::pass_on_work() {
  const TimePoint now = Clock::now();
  // Fetching files also waits while we yield, since it uses the owner's network and disk.
  const bool is_lent = std::any_of(agents_.begin(), agents_.end(), [](const auto& entry) {
    return entry.second.allowance().threads > 0;
  });
  for (const auto& [order, error] : files_.poll(now, is_lent)) {
    if (error.empty() && order.key != 0 && order.per_core) {
      once_jobs_.load(order);
    } else if (error.empty()) {
      give_order(order);
    } else {
      options_.log(error);
      report(wire::JobRefused{order.job, order.device, error});
    }
  }
  watch_owner(now);
  for (auto& [id, agent] : agents_) {
    for (auto& message : agent.poll(now)) {
      if (RunOnceJobs::is_local(wire::job_of(message))) {
        once_jobs_.hear_executor(std::move(message));
      } else {
        report(message);
      }
    }
  }
  once_jobs_.advance(now);
  for (auto& order : once_jobs_.take_orders()) give_order(std::move(order));
  for (const auto& message : once_jobs_.take_reports()) report(message);
}

void Worker::report(const wire::Message& message) {
  if (const auto* refusal = std::get_if<wire::JobRefused>(&message)) {
    open_jobs_.erase({refusal->job, refusal->device});
  }
  link_.send(message);
}

void Worker::wait(TimePoint deadline) {
  Waiting waiting;
  waiting.until(std::min({deadline, owner_.deadline(), once_jobs_.deadline()}));
  waiting.on_readable(stop_);
  link_.add_to(waiting);
  files_.add_to(waiting);
  for (const auto& [id, agent] : agents_) agent.add_to(waiting);
  if (search_) search_->add_to(waiting);
  waiting.wait();
}

}  // namespace dicemill
