#include "worker/owner/gpu_sensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

bool is_among(const Processes& processes, pid_t process) {
  return std::find(processes.begin(), processes.end(), process) != processes.end();
}

// NVIDIA's driver names processes as the host does, which a container cannot follow.
bool has_hosts_process_ids(const fs::path& root) {
  std::error_code ignored;
  return fs::read_symlink(root / "proc/self/ns/pid", ignored) == "pid:[4026531836]";
}

}  // namespace

GpuSensor::GpuSensor(fs::path root, const std::string& nvml_library)
    : root_(std::move(root)), nvml_(nvml_library) {}

GpuUse GpuSensor::measure(const Processes& farms, bool computing, TimePoint now) {
  if (now >= next_search_) {
    find_clients();
    next_search_ = now + std::chrono::seconds(10);
  }
  GpuUse use{clients_share(farms, in_seconds(now - std::exchange(measured_, now)))};
  const auto take_total = [&](double share) {
    use.hidden |= computing;
    if (!computing) use.foreign = std::max(use.foreign, share);
  };
  for (const fs::path& card : peek_folder(root_ / "sys/class/drm")) {
    if (const auto percent = peek_number(card / "device/gpu_busy_percent")) {
      source_ = "amdgpu";
      take_total(*percent / 100);
    }
  }
  for (const Nvml::Use& gpu : nvml_.measure()) {
    source_ = "NVML";
    if (!gpu.by_process || !has_hosts_process_ids(root_)) {
      take_total(gpu.total);
      continue;
    }
    double others = 0;
    for (const auto& [process, share] : *gpu.by_process) {
      if (!is_among(farms, process)) others += share;
    }
    use.foreign = std::max(use.foreign, others);
  }
  return use;
}

void GpuSensor::find_clients() {
  clients_.clear();
  if (peek_folder(root_ / "dev/dri").empty()) return;
  for (const fs::path& process : peek_folder(root_ / "proc")) {
    const auto id = static_cast<pid_t>(std::strtol(process.filename().c_str(), nullptr, 10));
    if (id == 0) continue;
    for (const fs::path& link : peek_folder(process / "fd")) {
      std::error_code ignored;
      if (fs::read_symlink(link, ignored).string().starts_with("/dev/dri/")) {
        clients_.emplace(process / "fdinfo" / link.filename(), id);
      }
    }
  }
}

double GpuSensor::clients_share(const Processes& farms, double seconds) {
  const auto before = std::exchange(engine_times_, {});
  for (const auto& [file, process] : clients_) {
    if (is_among(farms, process)) continue;
    const std::string facts = peek(file);
    // Several descriptors may stand for one client.
    const double client = number_after(facts, "drm-client-id:").value_or(0);
    std::istringstream lines(facts);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("drm-engine-") || !line.ends_with(" ns")) continue;
      const std::string engine = line.substr(0, line.find(':') + 1);
      engine_times_[{engine, client}] = number_after(line, engine).value_or(0);
      if (source_.empty()) source_ = "DRM";
    }
  }
  std::map<std::string, double> shares;
  double largest = 0;
  for (const auto& [key, time] : engine_times_) {
    const auto earlier = before.find(key);
    if (earlier == before.end()) continue;
    shares[key.first] += (time - earlier->second) * 1e-9 / seconds;
    largest = std::max(largest, shares[key.first]);
  }
  return largest;
}

}  // namespace dicemill
