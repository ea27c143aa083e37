#include "cli/metrics/exposition.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "common/base/text.hpp"

namespace dicemill {
namespace {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

Labels with(Labels labels, std::string_view name, const std::string& value) {
  labels.emplace_back(name, value);
  return labels;
}

// Names come from other people. With no control characters left, JSON's quoting is Prometheus's,
// and it also mends text that is not UTF-8.
std::string label_value(const std::string& text) {
  return nlohmann::json(printable(text))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Keeps each metric's series together, as the format demands.
class Metrics {
 public:
  /// A name that ends in _total is a counter's.
  void add(std::string_view name, std::string_view help, const Labels& labels, auto value) {
    std::string series;
    for (const auto& [label, text] : labels)
      series += fmt::format("{}{}={}", series.empty() ? "{" : ",", label, label_value(text));
    Family& family = families_[name];
    family.help = help;
    family.values[series + (labels.empty() ? "" : "}")] = static_cast<double>(value);
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [name, family] : families_) {
      text += fmt::format("# HELP dicemill_{0} {1}\n# TYPE dicemill_{0} {2}\n", name, family.help,
                          name.ends_with("_total") ? "counter" : "gauge");
      for (const auto& [series, value] : family.values)
        text += fmt::format("dicemill_{}{} {}\n", name, series, value);
    }
    return text;
  }

 private:
  struct Family {
    std::string_view help;
    std::map<std::string, double> values;
  };
  std::map<std::string_view, Family> families_;
};

/// Every state is listed, so that a count of zero is a series too.
void add_counts(Metrics& metrics, std::string_view name, std::string_view help, const auto& things,
                std::initializer_list<const char*> states) {
  std::map<std::string, int> counts;
  for (const char* state : states) counts[state] = 0;
  for (const auto& thing : things) ++counts[thing.state];
  for (const auto& [state, count] : counts) metrics.add(name, help, {{"state", state}}, count);
}

void add_device(Metrics& metrics, const Labels& worker, const wire::DeviceStatus& device) {
  const Labels labels = with(worker, "device", device.id);
  metrics.add("device_state", "1 for the state that a device is in.",
              with(labels, "state", device.state), 1);
  metrics.add("device_threads", "A device's threads.", labels, device.threads);
  metrics.add("device_threads_lent", "Those that the farm may use now.", labels,
              device.threads_lent);
  metrics.add("device_items_total", "Items that a device has done since its worker joined.", labels,
              device.items_done);
}

void add_worker(Metrics& metrics, const wire::WorkerStatus& worker) {
  const Labels labels = {{"worker", worker.name}};
  metrics.add("worker_info", "A worker's version.", with(labels, "version", worker.version), 1);
  metrics.add("worker_heartbeat_age_seconds", "Since the broker last heard from a worker.", labels,
              worker.heartbeat_age);
  metrics.add("worker_cpus", "The hardware threads of a worker's machine.", labels,
              worker.host.cpus);
  for (const auto& [user, load] :
       {std::pair{"farm", worker.host.own_load}, {"owner", worker.host.foreign_load}})
    metrics.add("worker_busy_cpus", "Those that are busy, and with whose work.",
                with(labels, "with", user), load);
  metrics.add("worker_memory_bytes", "The memory of a worker's machine.", labels,
              worker.host.memory_total);
  metrics.add("worker_memory_available_bytes", "The part of it that is free to use.", labels,
              worker.host.memory_available);
  for (const wire::DeviceStatus& device : worker.devices) add_device(metrics, labels, device);
}

// Prometheus sets a label `job` itself.
void add_job(Metrics& metrics, const wire::JobStatus& job) {
  const Labels labels = {{"id", job.kept_job.empty() ? std::to_string(job.id) : job.kept_job},
                         {"name", job.name},
                         {"person", job.person}};
  metrics.add("job_age_seconds", "Since the broker took a job.", labels, job.seconds);
  metrics.add("job_devices", "The devices that work on a job now.", labels, job.devices);
  metrics.add("job_items_total", "Items of a job that are done.", labels, job.items_done);
  metrics.add("job_items_repeated_total", "Items of a job that were done twice.", labels,
              job.items_repeated);
  if (job.outlook.foreseen) {
    metrics.add("job_progress_ratio", "How much of a job is done, from 0 to 1.", labels,
                job.outlook.fraction);
    metrics.add("job_remaining_seconds", "How long a job is expected to go on.", labels,
                job.outlook.seconds_left);
  }
  for (const auto& [name, value, error] : job.outlook.estimates) {
    metrics.add("job_estimate", "An output's estimate so far.", with(labels, "output", name),
                value);
    metrics.add("job_estimate_error", "Its standard error.", with(labels, "output", name), error);
  }
}

void add_sampler(Metrics& metrics, const wire::ServiceStatus& sampler) {
  metrics.add("sampler_up", "1 if a sampler service is connected.", {}, !sampler.version.empty());
  if (sampler.version.empty()) return;
  for (const auto& [state, count] : {std::pair{"waiting", sampler.waiting},
                                     {"running", sampler.running},
                                     {"unfetched", sampler.unfetched}})
    metrics.add("sampler_jobs", "The submitted jobs that it keeps.", {{"state", state}}, count);
  metrics.add("sampler_needed_bytes", "The files and results that it may not drop.", {},
              sampler.bytes_needed);
  metrics.add("sampler_allowed_bytes", "The most that it has room for.", {}, sampler.bytes_allowed);
}

}  // namespace

// A counter that first appears with the value 1 would show no increase.
Exposition::Exposition() {
  for (const char* event :
       {"join", "leave", "crash", "yield", "return", "set_aside", "open", "reassign", "close"})
    events_[event] = 0;
}

std::string Exposition::text() const {
  Metrics metrics;
  metrics.add("up", "1 if the broker is heard from.", {}, farm_.has_value());
  for (const auto& [event, count] : events_)
    metrics.add("events_total", "What the broker has told of since this process began.",
                {{"event", event}}, count);
  if (!farm_) return metrics.text();
  metrics.add("broker_info", "The broker's version.", {{"version", farm_->version}}, 1);
  add_counts(metrics, "workers", "Workers, by their state.", farm_->workers,
             {"working", "loading", "idle", "yielding", "paused", "draining", "set_aside"});
  add_counts(metrics, "jobs", "Jobs that the broker has, by their state.", farm_->jobs,
             {"running", "waiting"});
  for (const wire::WorkerStatus& worker : farm_->workers) add_worker(metrics, worker);
  for (const wire::JobStatus& job : farm_->jobs) add_job(metrics, job);
  add_sampler(metrics, farm_->sampler);
  return metrics.text();
}

}  // namespace dicemill
