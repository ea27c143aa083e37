#include "service/job_clock.hpp"

#include <fcntl.h>

#include <algorithm>

namespace dicemill {

// The job may have put anything in its place, and can harm only itself by that.
JobClock::JobClock(const fs::path& folder)
    : file_(open((folder / "clock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                 0600)) {}

double JobClock::stored() const {
  double seconds = 0;
  return pread(file_.get(), &seconds, sizeof seconds, 0) == sizeof seconds ? seconds : 0;
}

void JobClock::wind(Duration time) const {
  const double seconds = stored() + in_seconds(time);
  // On a full disk the job runs a little longer.
  [[maybe_unused]] const ssize_t written = pwrite(file_.get(), &seconds, sizeof seconds, 0);
}

double JobClock::seconds() {
  const TimePoint now = Clock::now();
  if (const double seconds = stored(); seconds != wound_to_) {
    // Until it is first wound in this process, the job may be waiting.
    wound_at_ = wound_to_ < 0 ? TimePoint::max() : now;
    wound_to_ = seconds;
  }
  const Duration since = std::clamp<Duration>(now - wound_at_, {}, step);
  return shown_ = std::max(shown_, wound_to_ + in_seconds(since));
}

}  // namespace dicemill
