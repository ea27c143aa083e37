#include "worker/owner/load_sensor.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "worker/owner/system_files.hpp"

namespace dicemill {

LoadSensor::LoadSensor(const fs::path& root, Cpus cpus, TimePoint now, bool report_only)
    : file_(root / "proc/stat"),
      cpus_(std::move(cpus)),
      neighbours_(cpus_),
      measured_(now),
      report_only_(report_only),
      farms_measured_(now) {
  neighbours_.search();
  times_ = read_times();
}

std::map<int, LoadSensor::CpuTimes> LoadSensor::read_times() const {
  const auto tick = 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
  std::map<int, CpuTimes> times;
  std::istringstream lines(peek(file_));
  for (std::string line; std::getline(lines, line) && line.starts_with("cpu");) {
    std::istringstream fields(line.substr(3));
    int cpu = -1;
    if (!line.starts_with("cpu ")) fields >> cpu;
    if (!std::binary_search(cpus_.begin(), cpus_.end(), cpu)) continue;
    std::array<std::uint64_t, 8> ticks{};
    for (std::uint64_t& field : ticks) fields >> field;
    const auto [user, nice, system, idle, iowait, irq, softirq, steal] = ticks;
    const double unused = static_cast<double>(idle + iowait + steal) * tick;
    const double normal = static_cast<double>(user + system + irq + softirq) * tick;
    times[cpu] = {unused, normal, unused + normal + static_cast<double>(nice) * tick};
  }
  return times;
}

std::optional<Load> LoadSensor::measure(TimePoint now) {
  const double seconds = in_seconds(now - std::exchange(measured_, now));
  const auto before = std::exchange(times_, read_times());
  if (now >= farms_due_) update_farms_share(now);
  Load load;
  double busy = 0;
  for (const auto& [cpu, times] : times_) {
    const auto earlier = before.find(cpu);
    // Some sandboxes show counters that stand still.
    if (earlier == before.end() || times.all <= earlier->second.all) continue;
    // Idle time is measured exactly, and busy time only sampled.
    busy += std::clamp(1 - (times.unused - earlier->second.unused) / seconds, 0.0, 1.0);
    load.by_cpu[cpu] = (times.normal - earlier->second.normal) / seconds;
  }
  if (load.by_cpu.empty()) return std::nullopt;
  load.own = std::min(farms_, busy);
  load.foreign = busy - load.own;
  search_for_farms(load.foreign, now);
  return load;
}

void LoadSensor::update_farms_share(TimePoint now) {
  constexpr double share_of_a_core = 0.001;
  const double before = cpu_seconds(getpid()).value_or(0);
  farms_ = neighbours_.cores_used(in_seconds(now - std::exchange(farms_measured_, now)), now);
  if (!report_only_) return;
  const std::chrono::duration<double> cost(cpu_seconds(getpid()).value_or(0) - before);
  farms_due_ = now + std::chrono::round<Duration>(cost / share_of_a_core);
}

// New load may come from a farm's process that we have not found yet. Searching takes milliseconds,
// so it is rare.
void LoadSensor::search_for_farms(double foreign, TimePoint now) {
  using namespace std::chrono_literals;
  constexpr double noticeable = 0.2;
  unexplained_ = std::min(unexplained_, foreign);
  const bool has_risen = foreign > unexplained_ + noticeable;
  if (foreign < noticeable || now < searched_ + (has_risen ? search_rest_ : 10s)) return;
  const TimePoint start = Clock::now();
  neighbours_.search();
  search_rest_ = std::min<Duration>(100 * (Clock::now() - start), 2s);
  if (report_only_) search_rest_ = std::min<Duration>(10 * search_rest_, 10s);
  searched_ = now;
  unexplained_ = foreign;
}

}  // namespace dicemill
