#pragma once

#include <cstdint>
#include <optional>

namespace dicemill {

/// How fast one device runs one job, and so how large its leases should be.
class SpeedEstimate {
 public:
  void record(std::uint64_t items, double seconds);
  /// How many items the device runs at once; 0 while it is not lent.
  void set_threads(std::uint64_t threads);

  [[nodiscard]] bool has_threads() const { return has_threads_; }
  /// Whether a lease has finished. Until then, rates and times are 0.
  [[nodiscard]] bool is_known() const { return rate_ > 0; }
  /// Items per second.
  [[nodiscard]] double rate() const { return rate_; }
  /// The seconds that a lease costs whatever its size.
  [[nodiscard]] double overhead() const { return overhead_.value_or(0); }
  [[nodiscard]] double seconds_for(std::uint64_t items) const;
  /// The fewest items worth a lease.
  [[nodiscard]] std::uint64_t smallest() const { return smallest_; }
  /// A power of two. `share` is the most that the device should take of the items that are left,
  /// and `least_seconds` the shortest lease that the broker has time for.
  [[nodiscard]] std::uint64_t lease_size(double share, double least_seconds) const;

 private:
  [[nodiscard]] double target_seconds() const;

  /// The last number of threads that was not 0.
  std::uint64_t threads_ = 1;
  bool has_threads_ = true;
  std::uint64_t smallest_ = 1;
  double rate_ = 0;
  double largest_items_ = 0;
  double quickest_items_ = 0;
  double quickest_seconds_ = 0;
  /// Decaying sums of how much larger, and how much longer, leases were than the quickest.
  double extra_items_ = 0;
  double extra_seconds_ = 0;
  /// Known once two sizes have been timed.
  std::optional<double> overhead_;
};

}  // namespace dicemill
