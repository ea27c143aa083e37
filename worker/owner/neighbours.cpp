#include "worker/owner/neighbours.hpp"

#include <unistd.h>

#include <algorithm>
#include <random>
#include <utility>

namespace dicemill {
namespace {

// We do not know on which CPUs a process ran, so its time is spread over all that it may use.
double share_among(const Cpus& ours, const auto& theirs) {
  if (theirs.empty()) return 1;
  const auto shared = std::count_if(theirs.begin(), theirs.end(), [&](auto cpu) {
    return std::binary_search(ours.begin(), ours.end(), static_cast<int>(cpu));
  });
  return static_cast<double>(shared) / static_cast<double>(theirs.size());
}

}  // namespace

void Neighbours::search() {
  std::vector<FarmProcess> found = find_farm_processes();
  found.insert(found.begin(), {getpid(), true});
  std::map<pid_t, Seen> seen;
  for (const auto& [id, is_worker] : found) {
    const auto [entry, is_new] = seen.emplace(id, Seen{process_mark(id)});
    if (!is_new) continue;
    const auto known = seen_.find(id);
    if (known != seen_.end() && known->second.mark == entry->second.mark) {
      entry->second = known->second;
    } else {
      advance(id, entry->second);
    }
  }
  seen_ = std::move(seen);
}

std::optional<double> Neighbours::advance(pid_t process, Seen& seen) const {
  if (!cpu_seconds(process)) return std::nullopt;
  const Processes tree = farm_family_of(process);
  const double total = total_cpu_seconds(tree);
  const double used = std::max(total - std::exchange(seen.cpu_seconds, total), 0.0);
  return used * share_among(cpus_, allowed_cpus(tree.back()));
}

void Neighbours::hear(const wire::Usage& usage, TimePoint now) {
  using namespace std::chrono_literals;
  std::erase_if(heard_, [&](const auto& entry) { return now > entry.second.expiry; });
  const auto [entry, is_new] = heard_.try_emplace(usage.instance);
  Heard& heard = entry->second;
  const auto most = static_cast<double>(usage.cpus.size());
  heard.earlier_rate = heard.rate;
  if (is_new || heard.last.wanted == 0) {
    // It has just begun. Until its next report, we assume that it uses all the cores that it wants.
    heard.rate = std::min(static_cast<double>(usage.wanted), most);
  } else if (usage.clock > heard.last.clock) {
    const double rate =
        (usage.cpu_seconds - heard.last.cpu_seconds) / (usage.clock - heard.last.clock);
    heard.rate = rate > 0 ? std::min(rate, most) : 0;
  }
  heard.last = usage;
  heard.expiry = now + (usage.wanted > 0 ? 1000ms : 300ms);
}

double Neighbours::cores_used(double seconds, TimePoint now) {
  double cores = 0;
  for (auto next = seen_.begin(); next != seen_.end();) {
    const auto used = advance(next->first, next->second);
    cores += used.value_or(0) / seconds;
    next = used ? std::next(next) : seen_.erase(next);
  }
  for (const auto& [instance, heard] : heard_) {
    const auto mark = static_cast<std::uint32_t>(instance);
    const bool is_seen = std::any_of(seen_.begin(), seen_.end(),
                                     [&](const auto& entry) { return entry.second.mark == mark; });
    if (is_seen || now > heard.expiry) continue;
    // Its reports and our own measurements do not cover the same moments.
    cores += std::max(heard.rate, heard.earlier_rate) * share_among(cpus_, heard.last.cpus);
  }
  return cores;
}

Processes Neighbours::processes() const {
  Processes all;
  for (const auto& [id, seen] : seen_) {
    const Processes tree = farm_family_of(id);
    all.insert(all.end(), tree.begin(), tree.end());
  }
  return all;
}

std::uint64_t new_worker_instance() {
  return std::uint64_t{std::random_device()()} << 32U | process_mark(getpid());
}

}  // namespace dicemill
