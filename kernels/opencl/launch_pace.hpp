#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace dicemill {

/// Sizes a device's launches by how long the last ones took.
class LaunchPace {
 public:
  /// A launch cannot be cancelled, and may hold up a display.
  static constexpr double launch_seconds = 0.05;

  LaunchPace(std::size_t group_size, bool may_drive_a_display)
      : group_size_(group_size), may_drive_a_display_(may_drive_a_display) {}

  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  /// Not while samples may be slow: a second launch would double what a display has to bear.
  [[nodiscard]] bool may_overlap() const { return samples_ > group_size_; }
  [[nodiscard]] double expected_seconds(std::uint64_t samples) const;
  /// A launch of several samples that takes longer than this is taken for hung.
  [[nodiscard]] double patience() const;

  /// Throws an Error if samples are so slow that they could freeze a display.
  void took(std::uint64_t samples, double seconds);
  /// For a launch that had ended before anybody looked.
  void took_at_most(std::uint64_t samples, double seconds);
  void never_exceed(std::uint64_t samples);

 private:
  [[nodiscard]] double wanted_seconds() const;
  [[nodiscard]] std::uint64_t fitting(std::uint64_t samples, double seconds) const;

  std::size_t group_size_;
  bool may_drive_a_display_;
  std::uint64_t samples_ = 1;
  std::uint64_t limit_ = std::numeric_limits<std::uint64_t>::max();
  double slowest_seconds_ = 0;
  double fastest_single_seconds_ = std::numeric_limits<double>::infinity();
  int slow_launches_ = 0;
};

}  // namespace dicemill
