#include "cli/top/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cli/top/cells.hpp"
#include "common/base/readable.hpp"

namespace dicemill::top {
namespace {

using wire::JobStatus;
using wire::WorkerStatus;

bool mentions(const std::string& filter, const auto&... texts) {
  return ((strcasestr(texts.c_str(), filter.c_str()) != nullptr) || ...);
}

// The larger keys first, and equal ones by name, with node2 before node10.
template <typename Thing>
void sort_rows(std::vector<const Thing*>& things, const auto& key, bool reversed) {
  std::ranges::stable_sort(things, [&](const Thing* left, const Thing* right) {
    if (key(*left) != key(*right)) return key(*left) > key(*right);
    return strverscmp(left->name.c_str(), right->name.c_str()) < 0;
  });
  if (reversed) std::ranges::reverse(things);
}

std::string order_text(const char* key, bool reversed) {
  return fmt::format("by {}{}", key, reversed ? ", reversed" : "");
}

int name_width(const auto& things, int least, int most) {
  int width = 0;
  for (const auto* thing : things) width = std::max(width, Line(thing->name).width());
  return std::max(least, std::min(width, most));
}

Line quiet_if(bool is_nothing, const std::string& text, Style style = Style::plain) {
  return {text, is_nothing ? Style::faint : style};
}

Line rate_cell(double rate) { return quiet_if(within(rate) == 0, rate_text(rate)); }

// "working slab", "yielding: its owner uses 2 cores".
Line state_cell(const std::string& state, const std::string& job, const std::string& reason) {
  Line line(state, style_of(state));
  if (!state.empty() && reason.starts_with(state + " ")) {  // "paused by its owner"
    return line.add(reason.substr(state.size()), Style::plain);
  }
  if (!job.empty()) line.add(" " + job, Style::plain);
  if (!reason.empty()) line.add(": " + reason, state == "idle" ? Style::faint : Style::plain);
  return line;
}

double memory_used(const wire::HostLoad& host) {
  if (host.memory_total == 0) return 0;
  return within(1 - static_cast<double>(host.memory_available) /
                        static_cast<double>(host.memory_total));
}

// Rows that need attention come first.
double urgency(const std::string& state) {
  if (style_of(state) == Style::bad) return 3;
  if (style_of(state) == Style::warning) return 2;
  return state == "idle" ? 0 : 1;
}

// Rounded as on the screen, so that rows do not change places over an invisible difference.
double host_key(const WorkerStatus& worker, HostOrder order) {
  switch (order) {
    case HostOrder::name:
      break;
    case HostOrder::farm:
      return std::round(10 * within(worker.host.own_load));
    case HostOrder::foreign:
      return std::round(10 * within(worker.host.foreign_load));
    case HostOrder::memory:
      return std::round(100 * memory_used(worker.host));
    case HostOrder::rate:
      return within(worker.rate);
    case HostOrder::state:
      return urgency(state_of(worker));
  }
  return 0;
}

bool host_matches(const WorkerStatus& worker, const std::string& filter) {
  return mentions(filter, worker.name, state_of(worker), worker.reason, worker.host.address) ||
         std::ranges::any_of(worker.devices, [&](const wire::DeviceStatus& device) {
           return mentions(filter, device.job, device.name);
         });
}

Line host_state(const WorkerStatus& worker) {
  if (state_of(worker) != worker.state) {
    return {"silent for " + span_text(worker.heartbeat_age), Style::bad};
  }
  const auto device = std::ranges::find(worker.devices, worker.state, &wire::DeviceStatus::state);
  return state_cell(worker.state, device == worker.devices.end() ? "" : device->job, worker.reason);
}

std::vector<Line> host_cells(const WorkerStatus& worker, int bar) {
  const wire::HostLoad& host = worker.host;
  return {Line(worker.name),
          Line(host.address, Style::faint),
          load_bar(host, bar),
          quiet_if(host.own_load < 0.05, load_text(host.own_load), Style::farm),
          quiet_if(host.foreign_load < 0.05, load_text(host.foreign_load), Style::foreign),
          Line(std::to_string(host.cpus)),
          Line(host.memory_total == 0 ? "-" : fmt::format("{:.0f}%", 100 * memory_used(host))),
          rate_cell(worker.rate),
          host_state(worker)};
}

std::vector<Line> device_cells(const wire::DeviceStatus& device) {
  return {Line(" " + device.id, Style::faint),
          {},
          Line(device.name, Style::faint),
          {},
          Line(fmt::format("{} of", device.threads_lent), Style::faint),
          Line(std::to_string(device.threads), Style::faint),
          {},
          rate_cell(device.rate),
          state_cell(device.state, device.job, device.reason)};
}

double job_key(const JobStatus& job, JobOrder order) {
  switch (order) {
    case JobOrder::id:
      return -static_cast<double>(job.id);
    case JobOrder::name:
      break;
    case JobOrder::progress:
      return job.outlook.foreseen ? within(job.outlook.fraction) : -1;
    case JobOrder::rate:
      return within(job.rate);
    case JobOrder::state:
      return urgency(job.state);
  }
  return 0;
}

Line progress_cell(const JobStatus& job, int bar) {
  if (!job.outlook.foreseen) return {readable_count(static_cast<double>(job.items_done)) + " done"};
  const double fraction = within(job.outlook.fraction, 1);
  const auto done = static_cast<int>(std::lround(fraction * bar));
  return repeated(glyph("━", "="), done, Style::strong)
      .add(repeated(glyph("·", "."), bar - done, Style::faint))
      .add(fmt::format("{:4.0f}%", std::floor(100 * fraction)), Style::plain);
}

// The estimate keeps its place, since jobs that take turns wait every few seconds.
Line job_state(const JobStatus& job) {
  std::string summary = job.outlook.summary;
  if (const std::size_t sign = summary.find("±"); sign != std::string::npos) {
    summary.replace(sign, std::strlen("±"), glyph("±", "+-"));
  }
  if (summary.empty()) return state_cell(job.state, "", job.reason);
  if (job.state == "running") return {summary};
  return Line(summary + "  ").add(state_cell(job.state, "", job.reason));
}

std::vector<Line> job_cells(const JobStatus& job, int bar) {
  const bool ends = job.outlook.foreseen;
  return {Line(std::to_string(job.id), Style::faint),
          Line(job.name),
          progress_cell(job, bar),
          Line(span_text(job.seconds)),
          quiet_if(!ends || job.devices == 0, ends ? span_text(job.outlook.seconds_left) : "-"),
          Line(std::to_string(job.devices)),
          rate_cell(job.rate),
          job_state(job)};
}

}  // namespace

Table host_table(const FarmStatus& farm_status, const View& view, int columns) {
  const HostOrder order = view.host_order;
  const bool reversed = view.of(Pane::hosts).reversed;
  std::vector<const WorkerStatus*> workers;
  for (const WorkerStatus& worker : farm_status.snapshot.workers) {
    if (host_matches(worker, view.filter)) workers.push_back(&worker);
  }
  sort_rows(
      workers, [order](const WorkerStatus& worker) { return host_key(worker, order); }, reversed);

  std::vector<std::pair<const WorkerStatus*, const wire::DeviceStatus*>> rows;
  for (const WorkerStatus* worker : workers) {
    rows.emplace_back(worker, nullptr);
    if (!view.shows_devices) continue;
    for (const auto& device : worker->devices) rows.emplace_back(worker, &device);
  }

  constexpr std::array keys = {"name", "farm load", "other load", "memory", "rate", "state"};
  const int name = name_width(workers, view.shows_devices ? 9 : 4, columns / 5);
  const int bar = std::clamp((columns - name) / 6, 4, 32);
  return {.title = "Hosts",
          .order = order_text(keys.at(static_cast<std::size_t>(order)), reversed),
          .if_empty = "No workers yet; `dicemill worker` lends a machine to the farm.",
          .columns = {{"HOST", name, false, 0, order == HostOrder::name},
                      {"ADDRESS", 15, false, 130},
                      {"LOAD", bar},
                      {"FARM", 4, true, 50, order == HostOrder::farm},
                      {"OTHER", 5, true, 50, order == HostOrder::foreign},
                      {"CPUS", 4, true, 60},
                      {"MEM", 4, true, 76, order == HostOrder::memory},
                      {"RATE", 7, true, 70, order == HostOrder::rate},
                      {"STATE", 0, false, 0, order == HostOrder::state}},
          .rows = static_cast<int>(rows.size()),
          .cells = [rows, bar](int row) {
            const auto [worker, device] = rows.at(static_cast<std::size_t>(row));
            return device == nullptr ? host_cells(*worker, bar) : device_cells(*device);
          }};
}

Table job_table(const FarmStatus& farm_status, const View& view, int columns) {
  const JobOrder order = view.job_order;
  const bool reversed = view.of(Pane::jobs).reversed;
  std::vector<const JobStatus*> jobs;
  int id = 2;
  for (const JobStatus& job : farm_status.snapshot.jobs) {
    if (mentions(view.filter, job.name, job.state, job.reason)) jobs.push_back(&job);
    id = std::max(id, static_cast<int>(std::to_string(job.id).size()));
  }
  sort_rows(
      jobs, [order](const JobStatus& job) { return job_key(job, order); }, reversed);

  constexpr std::array keys = {"ID", "name", "progress", "rate", "state"};
  const int bar = std::clamp(columns / 10, 5, 20);
  return {.title = "Jobs",
          .order = order_text(keys.at(static_cast<std::size_t>(order)), reversed),
          .if_empty = "No jobs; `dicemill run` starts one.",
          .columns = {{"ID", id, true, 50, order == JobOrder::id},
                      {"JOB", name_width(jobs, 4, columns / 5), false, 0, order == JobOrder::name},
                      {"PROGRESS", bar + 5, false, 0, order == JobOrder::progress},
                      {"AGE", 6, true, 120},
                      {"LEFT", 6, true, 60},
                      {"DEVICES", 7, true, 120},
                      {"RATE", 7, true, 70, order == JobOrder::rate},
                      {"SO FAR", 0, false, 0, order == JobOrder::state}},
          .rows = static_cast<int>(jobs.size()),
          .cells = [jobs, bar](int row) {
            return job_cells(*jobs.at(static_cast<std::size_t>(row)), bar);
          }};
}

Table event_table(const FarmStatus& farm_status, const View& view, int columns) {
  const bool reversed = view.of(Pane::events).reversed;
  std::vector<const wire::Event*> events;
  for (const auto& [when, event] : farm_status.events) {
    if (mentions(view.filter, event.name, event.event, event.detail)) events.push_back(&event);
  }
  if (reversed) std::ranges::reverse(events);
  return {.title = "Events",
          .order = reversed ? "oldest first" : "newest first",
          .if_empty = "Nothing has happened yet.",
          .has_heading = false,
          .columns = {{"", 8, false, 40}, {"", 9}, {"", name_width(events, 4, columns / 5)}, {}},
          .rows = static_cast<int>(events.size()),
          .cells = [events, now = farm_status.snapshot.time](int row) -> std::vector<Line> {
            const wire::Event& event = *events.at(static_cast<std::size_t>(row));
            return {Line(time_text(event.time, now), Style::faint),
                    Line(event.event, style_of(event.event)), Line(event.name), Line(event.detail)};
          }};
}

}  // namespace dicemill::top
