#include "broker/scheduler/state/speed_estimate.hpp"

#include <algorithm>
#include <bit>

namespace dicemill {
namespace {

// Sizes are rounded down to a power of two, so a lease takes from half of this to all of it.
constexpr double usual_seconds = 0.2;
// Shorter leases would cost more in messages than they gain by balancing the end of a batch.
constexpr double shortest_seconds = 0.004;
// Leases grow up to this where each has a large fixed cost: a huge result, a GPU's latency.
constexpr double longest_seconds = 10;
constexpr double overheads_per_lease = 20;
// In a large pool, leases are this much longer than the shortest that the broker could keep up
// with.
constexpr double usual_over_least = 8;
// Leases grow by at most this factor, since the first few items may happen to be cheap ones.
constexpr double fastest_growth = 16;
constexpr double most_items = 0x1p62;
constexpr double weight_of_the_past = 0.8;

}  // namespace

void SpeedEstimate::set_threads(std::uint64_t threads) {
  has_threads_ = threads > 0;
  if (!has_threads_) return;
  threads = std::min(threads, std::uint64_t{1} << 32U);
  rate_ *= static_cast<double>(threads) / static_cast<double>(threads_);
  threads_ = threads;
  smallest_ = std::bit_ceil(threads);
}

double SpeedEstimate::seconds_for(std::uint64_t items) const {
  if (!is_known()) return 0;
  // Fewer items than threads take no less time.
  return std::max(overhead(), static_cast<double>(std::max(items, threads_)) / rate_);
}

void SpeedEstimate::record(std::uint64_t items, double seconds) {
  const auto count = static_cast<double>(items);
  seconds = std::clamp(seconds, 1e-9, 1e9);
  largest_items_ = std::max(largest_items_, count);

  if (quickest_items_ == 0 || seconds < quickest_seconds_) {
    quickest_items_ = count;
    quickest_seconds_ = seconds;
  } else if (count >= 2 * quickest_items_) {
    // One lucky lease would look like a large overhead, and make the next ones many times too long.
    // So the cost of an item is averaged over recent leases, in which the larger ones weigh more.
    extra_items_ = weight_of_the_past * extra_items_ + (count - quickest_items_);
    extra_seconds_ = weight_of_the_past * extra_seconds_ + (seconds - quickest_seconds_);
    const double per_item = extra_seconds_ / extra_items_;
    overhead_ = std::max(0.0, quickest_seconds_ - per_item * quickest_items_);
  }

  // A short lease is mostly overhead: it can show that the device is faster, but not slower.
  const double rate = count / seconds;
  if (rate > rate_ || seconds >= target_seconds() / 4) rate_ = rate;
}

double SpeedEstimate::target_seconds() const {
  return std::clamp(overheads_per_lease * overhead(), usual_seconds, longest_seconds);
}

std::uint64_t SpeedEstimate::lease_size(double share, double least_seconds) const {
  const double seconds = std::max(target_seconds(), usual_over_least * least_seconds);
  double items = std::min(rate_ * seconds, largest_items_ * fastest_growth);
  // Only a second size tells slow items from a large overhead.
  if (!overhead_ && 2 * quickest_seconds_ < longest_seconds) {
    items = std::max(items, 2 * quickest_items_);
  }
  const double worthwhile = rate_ * std::max({shortest_seconds, least_seconds, 4 * overhead()});
  items = std::min({items, std::max(share, worthwhile), most_items});
  return std::max(smallest_, std::bit_floor(static_cast<std::uint64_t>(items)));
}

}  // namespace dicemill
