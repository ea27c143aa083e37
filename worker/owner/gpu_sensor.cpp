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

// NVIDIA's driver reports the host's process ids, which mean nothing inside a container.
bool has_hosts_process_ids(const fs::path& root) {
  std::error_code ignored;
  return fs::read_symlink(root / "proc/self/ns/pid", ignored) == "pid:[4026531836]";
}

bool is_suspended(const fs::path& device) {
  return peek_line(device / "power/runtime_status") == "suspended";
}

bool nvidia_gpus_are_suspended(const fs::path& root) {
  std::vector<fs::path> gpus = peek_folder(root / "sys/bus/pci/drivers/nvidia");
  std::erase_if(gpus, [](const fs::path& entry) {
    return entry.filename().string().find(':') == std::string::npos;  // no PCI address
  });
  return !gpus.empty() && std::all_of(gpus.begin(), gpus.end(), is_suspended);
}

}  // namespace

GpuSensor::GpuSensor(fs::path root, std::string nvml_library)
    : root_(std::move(root)), nvml_library_(std::move(nvml_library)) {}

GpuUse GpuSensor::measure(const Processes& farms, bool computing, TimePoint now) {
  if (now >= next_search_) {
    find_clients();
    next_search_ = now + std::chrono::seconds(10);
  }
  GpuUse use{clients_share(farms, now)};
  const auto take_total = [&](double share) {
    use.hidden |= computing;
    if (!computing) use.foreign = std::max(use.foreign, share);
  };
  for (const fs::path& card : peek_folder(root_ / "sys/class/drm")) {
    if (is_suspended(card / "device")) {
      if (source_.empty()) source_ = "its power state";
    } else if (const auto percent = peek_number(card / "device/gpu_busy_percent")) {
      source_ = "amdgpu";
      take_total(*percent / 100);
    }
  }
  for (const Nvml::Use& gpu : ask_nvml()) {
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

void GpuSensor::rest() {
  nvml_.reset();
  engine_times_.clear();
  next_search_ = {};
}

std::vector<Nvml::Use> GpuSensor::ask_nvml() {
  if (nvidia_gpus_are_suspended(root_)) {
    if (source_.empty()) source_ = "its power state";
    nvml_.reset();
    return {};
  }
  if (!nvml_) nvml_.emplace(nvml_library_);
  return nvml_->measure();
}

void GpuSensor::find_clients() {
  clients_.clear();
  if (peek_folder(root_ / "dev/dri").empty()) return;
  for (const fs::path& process : peek_folder(root_ / "proc")) {
    const auto id = static_cast<pid_t>(std::strtol(process.filename().c_str(), nullptr, 10));
    if (id == 0) continue;
    for (const fs::path& link : peek_folder(process / "fd")) {
      std::error_code ignored;
      const fs::path node = fs::read_symlink(link, ignored);
      if (!node.string().starts_with("/dev/dri/")) continue;
      clients_[process / "fdinfo" / link.filename()] = {id,
                                                        root_ / "sys/class/drm" / node.filename()};
    }
  }
}

// Most drivers count an engine's time in nanoseconds. Intel's xe counts cycles, beside a clock of
// the GPU's own.
void GpuSensor::read_engine_times(const std::string& facts, double nanoseconds) {
  // Several descriptors may stand for one client.
  const double client = number_after(facts, "drm-client-id:").value_or(0);
  std::istringstream lines(facts);
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.find(':') + 1);
    std::optional<double> clock;
    if (key.starts_with("drm-engine-") && line.ends_with(" ns")) clock = nanoseconds;
    if (key.starts_with("drm-cycles-")) {
      clock = number_after(facts, "drm-total-" + key.substr(key.find("cycles-")));
    }
    if (!clock) continue;
    engine_times_[{key, client}] = {number_after(line, key).value_or(0), *clock};
    if (source_.empty()) source_ = "DRM";
  }
}

double GpuSensor::clients_share(const Processes& farms, TimePoint now) {
  const auto before = std::exchange(engine_times_, {});
  for (const auto& [file, client] : clients_) {
    if (is_among(farms, client.process) || is_suspended(client.card / "device")) continue;
    read_engine_times(peek(file), 1e9 * in_seconds(now.time_since_epoch()));
  }
  std::map<std::string, double> shares;
  double largest = 0;
  for (const auto& [key, time] : engine_times_) {
    const auto earlier = before.find(key);
    if (earlier == before.end() || time.clock <= earlier->second.clock) continue;
    shares[key.first] += (time.busy - earlier->second.busy) / (time.clock - earlier->second.clock);
    largest = std::max(largest, shares[key.first]);
  }
  return std::min(largest, 1.0);  // several engines may go by one name
}

}  // namespace dicemill
