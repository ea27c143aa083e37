#include "worker/host_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/protocol/transport/interfaces.hpp"
#include "worker/owner/system_files.hpp"

namespace dicemill {
namespace {

// Thousands of idle workers must not keep their broker busy with noise.
bool differ_noticeably(const wire::HostLoad& a, const wire::HostLoad& b) {
  constexpr double load_step = 0.045;
  const auto [less, more] = std::minmax(a.memory_available, b.memory_available);
  return a.cpus != b.cpus || more - less > a.memory_total / 200 ||
         std::abs(a.own_load - b.own_load) > load_step ||
         std::abs(a.foreign_load - b.foreign_load) > load_step;
}

std::uint64_t meminfo_bytes(const std::string& meminfo, std::string_view key) {
  return static_cast<std::uint64_t>(number_after(meminfo, key).value_or(0)) * 1024;
}

}  // namespace

HostMeter::HostMeter(fs::path root)
    : root_(std::move(root)),
      cpus_(allowed_cpus().size()),
      cores_(physical_cores(allowed_cpus(), root_).size()),
      figures_{.address = outward_address().address} {}

bool HostMeter::take(const std::optional<Load>& load, TimePoint now) {
  using namespace std::chrono_literals;
  // The first reading counts as a whole second's, so that it is sent at once.
  if (read_ == TimePoint()) began_ = read_ = now - 1s;
  const double seconds = in_seconds(now - std::exchange(read_, now));
  own_ += load ? load->own * seconds : 0;
  foreign_ += load ? load->foreign * seconds : 0;
  if (now - began_ < 900ms) return false;

  const double span = in_seconds(now - std::exchange(began_, now));
  const auto in_hundredths = [span](double& used) {
    return std::round(100 * std::exchange(used, 0) / span) / 100;
  };
  const std::string meminfo = peek(root_ / "proc/meminfo");
  wire::HostLoad fresh{.cores = load ? cores_ : 0,
                       .cpus = load ? cpus_ : 0,
                       .own_load = in_hundredths(own_),
                       .foreign_load = in_hundredths(foreign_),
                       .memory_total = meminfo_bytes(meminfo, "MemTotal:"),
                       .memory_available = meminfo_bytes(meminfo, "MemAvailable:"),
                       .address = figures_.address};
  if (!differ_noticeably(fresh, figures_)) return false;
  figures_ = std::move(fresh);
  return true;
}

}  // namespace dicemill
