#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/output/telemetry_json.hpp"
#include "cli/output/text_table.hpp"
#include "common/base/readable.hpp"
#include "common/base/text.hpp"
#include "common/client/watcher.hpp"

namespace dicemill {
namespace {

std::string rate_text(double rate) { return rate > 0 ? readable_count(rate) + "/s" : "-"; }

std::string state_text(const auto& thing) {
  return thing.state + (thing.reason.empty() ? "" : ": " + thing.reason);
}

// "2", or "1/2" if not all are lent.
std::string threads_text(const wire::DeviceStatus& device) {
  if (device.threads_lent >= device.threads) return std::to_string(device.threads);
  return fmt::format("{}/{}", device.threads_lent, device.threads);
}

void print_workers(const std::vector<wire::WorkerStatus>& workers) {
  std::vector<TextRow> rows = {
      {"WORKER", "VERSION", "LOAD", "OWNER", "DEVICE", "THREADS", "RATE", "JOB", "STATE"}};
  for (const auto& worker : workers) {
    const std::string owner = fmt::format("{:.2f}", worker.host.foreign_load);
    for (const auto& device : worker.devices) {
      rows.push_back({worker.name, worker.version, fmt::format("{:.2f}", worker.load), owner,
                      device.id, threads_text(device), rate_text(device.rate),
                      device.job.empty() ? "-" : device.job, state_text(device)});
    }
  }
  print_table(std::move(rows));
}

void print_jobs(const std::vector<wire::JobStatus>& jobs) {
  std::vector<TextRow> rows = {{"ID", "JOB", "PERSON", "VERSION", "AGE", "DONE", "DEVICES", "RATE",
                                "LEFT", "STATE", "SO FAR"}};
  for (const auto& job : jobs) {
    rows.push_back(
        {std::to_string(job.id),
         job.kept_job.empty() ? job.name : fmt::format("{} ({})", job.name, job.kept_job),
         job.person.empty() ? "-" : job.person, job.version, fmt::format("{:.0f}s", job.seconds),
         readable_count(static_cast<double>(job.items_done)), std::to_string(job.devices),
         rate_text(job.rate),
         job.outlook.foreseen ? readable_seconds(job.outlook.seconds_left) : "-", state_text(job),
         job.outlook.summary});
  }
  print_table(std::move(rows));
}

void print_totals(const wire::Snapshot& farm) {
  fmt::print("{}, {}\n", count_by_state(farm.workers, "worker"), count_by_state(farm.jobs, "job"));
  const wire::ServiceStatus& sampler = farm.sampler;
  if (sampler.version.empty()) return;
  fmt::print("the sampler service ({}) has {} started, {} not yet started, and {} to be fetched\n",
             printable(sampler.version), sampler.running, sampler.waiting, sampler.unfetched);
}

}  // namespace

CommandAction declare_status(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& json = flags.flag("--json", "Print JSON");
  return [&, farm] {
    const wire::Snapshot snapshot = query_status(farm.require(Role::watch));
    if (json) {
      fmt::print("{}\n", status_json(snapshot));
      return 0;
    }
    if (!snapshot.workers.empty()) print_workers(snapshot.workers);
    if (!snapshot.jobs.empty()) print_jobs(snapshot.jobs);
    print_totals(snapshot);
    return 0;
  };
}

}  // namespace dicemill
