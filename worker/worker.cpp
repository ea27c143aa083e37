#include "worker/worker.hpp"

#include <algorithm>

#include "kernels/cpu/top_level.hpp"
#include "worker/executor_settings.hpp"

namespace dicemill {

Worker::Worker(const Token& token, WorkerOptions options, int stop)
    : options_(std::move(options)),
      stop_(stop),
      address_(token.address.text()),
      link_(network_, token,
            {.role = Role::worker, .name = options_.name, .dedicated = options_.dedicated}),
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
    search_.emplace(options_.program);  // the CPU starts without waiting for it
  } else if (choice != "cpu") {
    const auto more = choose_opencl_devices(OpenclSearch(options_.program).finish(stop_), choice);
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
  if (!search_ || !search_->is_over()) return;
  try {
    add_devices(choose_opencl_devices(search_->finish(), options_.devices.device));
  } catch (const Error& error) {
    options_.log(fmt::format("left out all OpenCL devices: {}", error.what()));
  }
  search_.reset();
}

void Worker::add_device(const Device& device) {
  const unsigned wanted = options_.devices.threads;
  const unsigned threads = device.is_gpu ? 1 : (wanted != 0 ? wanted : available_cores());
  Command command = executor_command(options_.program, {.device = device.id,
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
  agents_.try_emplace(device.id, std::move(description), std::move(command), options_.log);
}

void Worker::run() {
  while (!is_readable(stop_)) {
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
    wait();
  }
}

void Worker::handle(wire::Message message) {
  if (const auto* lease = std::get_if<wire::Lease>(&message)) {
    const auto agent = agents_.find(lease->device);
    const auto batch = batches_.find({lease->job, lease->batch});
    if (agent != agents_.end() && batch != batches_.end()) agent->second.run(*lease, batch->second);
  } else if (const auto* opened = std::get_if<wire::OpenBatch>(&message)) {
    wire::Message& place = batches_[{opened->job, opened->batch}];
    place = std::move(message);
  } else if (const auto* finished = std::get_if<wire::CloseBatch>(&message)) {
    batches_.erase({finished->job, finished->batch});
    for (auto& [id, agent] : agents_) agent.close_batch(*finished);
  } else if (const auto* order = std::get_if<wire::LoadJob>(&message)) {
    if (agents_.contains(order->device)) files_.fetch(*order);
  } else if (const auto* closed = std::get_if<wire::CloseJob>(&message)) {
    std::erase_if(batches_, [&](const auto& entry) { return entry.first.first == closed->job; });
    files_.close_job(closed->job);
    for (auto& [id, agent] : agents_) agent.close_job(closed->job);
  } else if (const auto* welcome = std::get_if<wire::Welcome>(&message)) {
    options_.log(fmt::format("joined the farm at {} as {}", address_, welcome->name));
    forget_jobs();
    for (const auto& [id, agent] : agents_) link_.send(agent.description());
  }
}

// Jobs and leases belong to a session.
void Worker::forget_jobs() {
  batches_.clear();
  files_.reset();
  for (auto& [id, agent] : agents_) agent.reset();
}

void Worker::pass_on_work() {
  const TimePoint now = Clock::now();
  for (const auto& [order, error] : files_.poll(now)) {
    if (error.empty()) {
      agents_.at(order.device).load(order);
    } else {
      options_.log(error);
      link_.send(wire::JobRefused{order.job, order.device, error});
    }
  }
  for (auto& [id, agent] : agents_) {
    for (const auto& report : agent.poll(now)) link_.send(report);
  }
}

void Worker::wait() {
  Waiting waiting;
  waiting.on_readable(stop_);
  link_.add_to(waiting);
  files_.add_to(waiting);
  for (const auto& [id, agent] : agents_) agent.add_to(waiting);
  if (search_) waiting.on_readable(search_->descriptor());
  waiting.wait();
}

}  // namespace dicemill
