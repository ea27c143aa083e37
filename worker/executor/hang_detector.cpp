#include "worker/executor/hang_detector.hpp"

#include <utility>

namespace dicemill {

// We count checks, not seconds, so that time in which the worker itself was frozen does not count.
bool HangDetector::is_hung(pid_t supervisor, TimePoint now) {
  constexpr int looks = 10;
  if (!next_look_) next_look_ = now + patience_ / looks;
  if (now < *next_look_) return false;
  next_look_ = now + patience_ / looks;
  Processes family = family_of(supervisor);
  family.erase(family.begin());  // the supervisor wakes, whatever its executor does
  const double used = total_cpu_seconds(family);
  const bool is_still = std::exchange(cpu_seconds_, used) == used && !any_runnable(family);
  still_looks_ = is_still ? still_looks_ + 1 : 0;
  return still_looks_ >= looks;
}

void HangDetector::reset() { *this = HangDetector(patience_); }

void HangDetector::add_to(Waiting& waiting) const {
  if (next_look_) waiting.until(*next_look_);
}

}  // namespace dicemill
