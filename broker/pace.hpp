#pragma once

#include <cstdint>
#include <optional>

namespace dicemill {

/// How fast one device runs one job, and so how large its leases should be.
class Pace {
 public:
  /// `threads` is the fewest items that keep the device busy.
  explicit Pace(std::uint64_t threads = 1);

  void record(std::uint64_t items, double seconds);

  /// Items per second; 0 until a lease has finished.
  [[nodiscard]] double rate() const { return rate_; }
  /// The fewest items worth a lease.
  [[nodiscard]] std::uint64_t smallest() const { return smallest_; }
  /// A power of two. `share` is what the device may take so near the end of the work.
  [[nodiscard]] std::uint64_t lease_size(double share) const;

 private:
  [[nodiscard]] double target_seconds() const;

  std::uint64_t smallest_;
  double rate_ = 0;
  double largest_items_ = 0;
  double quickest_items_ = 0;
  double quickest_seconds_ = 0;
  /// The seconds that a lease costs whatever its size; known once two sizes have been timed.
  std::optional<double> overhead_;
};

}  // namespace dicemill
