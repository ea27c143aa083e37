#pragma once

#include <cstdint>

namespace dicemill {

/// Whether a model is quicker across lanes depends on its parameters and on the CPU, so a runner
/// measures it now and then. Both ways give the same bits.
class LanesChoice {
 public:
  [[nodiscard]] bool prefers_lanes() const { return prefers_lanes_; }
  [[nodiscard]] bool is_trial_due() const { return seconds_to_trial_ <= 0; }

  /// Given the seconds that a sample took each way, and how many ran across lanes.
  void note_trial(double with_lanes, double without_lanes, std::uint64_t samples) {
    // The few samples without lanes tend to miss the rare long ones, so one close loss is not
    // enough.
    const bool has_lost = with_lanes > without_lanes;
    prefers_lanes_ = !(has_lost && has_lost_) && with_lanes < 2 * without_lanes;
    has_lost_ = has_lost;
    seconds_to_trial_ =
        has_lost && prefers_lanes_ ? 0 : patience * with_lanes * static_cast<double>(samples);
  }

  /// A range had to be run again without lanes.
  void note_failure() { seconds_to_trial_ = 0; }
  void note_work(double seconds) { seconds_to_trial_ -= seconds; }

 private:
  /// The time between two trials, over the time of one.
  static constexpr double patience = 10;

  bool prefers_lanes_ = true;
  bool has_lost_ = false;
  double seconds_to_trial_ = 0;
};

}  // namespace dicemill
