#include "cli/top/farm_status.hpp"

namespace dicemill::top {

void FarmStatus::take(wire::Snapshot news, TimePoint now) {
  for (wire::Event& event : std::exchange(news.events, {})) take(std::move(event));
  snapshot = std::move(news);
  heard = now;
  trouble.clear();
}

void FarmStatus::take(wire::Event news) {
  const std::pair when(news.time, news.sequence);
  events.emplace(when, std::move(news));
  if (events.size() > most_events) events.erase(std::prev(events.end()));
}

bool FarmStatus::is_stale(TimePoint now) const {
  // Snapshots come every second.
  return !trouble.empty() || now - heard > std::chrono::seconds(2);
}

}  // namespace dicemill::top
