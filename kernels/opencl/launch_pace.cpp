#include "kernels/opencl/launch_pace.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace dicemill {

double LaunchPace::expected_seconds(std::uint64_t samples) const {
  if (!may_overlap()) return 0;
  return launch_seconds *
         std::min(static_cast<double>(samples) / static_cast<double>(samples_), 1.0);
}

double LaunchPace::patience() const { return std::max(2.0, 20 * slowest_seconds_); }

void LaunchPace::took(std::uint64_t samples, double seconds) {
  slowest_seconds_ = std::max(slowest_seconds_, seconds);
  const bool is_slow = samples <= group_size_ && seconds > 2 * launch_seconds;
  slow_launches_ = is_slow ? slow_launches_ + 1 : 0;
  if (may_drive_a_display_ && (slow_launches_ >= 3 || (is_slow && seconds > 0.5))) {
    throw Error("one sample takes {:.2g} s there, which could freeze a display", seconds);
  }
  took_at_most(samples, seconds);
  if (seconds > wanted_seconds()) samples_ = fitting(samples, seconds);
}

void LaunchPace::took_at_most(std::uint64_t samples, double seconds) {
  if (samples == 1) fastest_single_seconds_ = std::min(fastest_single_seconds_, seconds);
  // A short launch is mostly overhead, and so cannot show that the device is slower.
  samples_ = std::max(samples_, fitting(samples, seconds));
}

void LaunchPace::never_exceed(std::uint64_t samples) { samples_ = limit_ = samples; }

// Until the device is full, more samples take no longer than one.
double LaunchPace::wanted_seconds() const {
  return std::max(launch_seconds, 2 * fastest_single_seconds_);
}

std::uint64_t LaunchPace::fitting(std::uint64_t samples, double seconds) const {
  const double count = static_cast<double>(samples) * std::min(wanted_seconds() / seconds, 8.0);
  return std::clamp<std::uint64_t>(static_cast<std::uint64_t>(count), 1, limit_);
}

}  // namespace dicemill
