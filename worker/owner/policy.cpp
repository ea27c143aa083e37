#include "worker/owner/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace dicemill {
namespace {

// A desktop's background stays below this share of a core or a GPU. A thread of the owner's that
// has to share a core with us on equal terms still shows more.
constexpr double background_share = 0.3;
// After a shortage of memory we wait this many times longer, since ending our executors relieves it
// at once even if the owner still needs the memory.
constexpr int memory_calm_factor = 6;
constexpr auto longest_hidden_gpu = std::chrono::minutes(1);
constexpr auto length_of_a_rise = std::chrono::seconds(1);

Allowance none_because(std::string state, std::string reason, Duration stop_for = {}) {
  return {.state = std::move(state), .reason = std::move(reason), .stop_for = stop_for};
}

}  // namespace

OwnerPolicy::OwnerPolicy(OwnerSettings settings, std::vector<Cpus> cores)
    : settings_(std::move(settings)), cores_(std::move(cores)), owner_use_(cores_.size()) {
  choose_cpus();
}

void OwnerPolicy::observe(const Readings& readings, TimePoint now) {
  now_ = now;
  readings_ = readings;
  observe_load(readings.load.value_or(Load{}));
  choose_cpus();
  if (readings.short_of_memory) {
    memory_short_until_ = now + memory_calm_factor * settings_.retake_after;
  }
  if (readings.gpu.foreign > background_share) gpu_taken_until_ = now + settings_.retake_after;
  if (!readings.gpu.hidden) gpu_seen_ = now;
}

void OwnerPolicy::observe_load(const Load& load) {
  const double cores = std::ceil(load.foreign - background_share);
  const std::size_t wanted =
      std::min(static_cast<std::size_t>(std::max(cores, 0.0)), cores_.size());
  // One reading may be a blip. But a job that competes with us shows its demand only as we make
  // room for it, so while the load rises, each reading counts.
  const std::size_t confirmed = std::min(wanted, std::exchange(last_wanted_, wanted));
  const bool is_rising = last_rise_ && now_ < *last_rise_ + length_of_a_rise;
  const std::size_t demand = is_rising ? wanted : confirmed;
  if (demand > given_back()) last_rise_ = now_;

  while (!demands_.empty() && demands_.back().cores <= demand) demands_.pop_back();
  demands_.push_back({now_, demand});
  while (now_ - demands_.front().time > settings_.retake_after) demands_.pop_front();

  for (std::size_t core = 0; core < cores_.size(); ++core) {
    double used = 0;
    for (const int cpu : cores_[core]) used += load.by_cpu.contains(cpu) ? load.by_cpu.at(cpu) : 0;
    owner_use_[core] = (owner_use_[core] + used) / 2;
  }
}

std::size_t OwnerPolicy::given_back() const {
  return demands_.empty() ? 0 : demands_.front().cores;
}

// The owner gets the cores that they use most, and then the lowest-numbered ones. So all workers of
// a host leave the same cores free, and the kernel shares the rest among them.
void OwnerPolicy::choose_cpus() {
  std::vector<std::size_t> order(cores_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](std::size_t core) {
    return std::floor(owner_use_[core] / background_share);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return rank(a) > rank(b); });
  free_cpus_.clear();
  for (std::size_t i = given_back(); i < order.size(); ++i) {
    free_cpus_.insert(free_cpus_.end(), cores_[order[i]].begin(), cores_[order[i]].end());
  }
  std::sort(free_cpus_.begin(), free_cpus_.end());
}

void OwnerPolicy::steer(const wire::Steer& order, TimePoint now) {
  constexpr double longest_timed_pause = 1e9;
  draining_ = order.action == "drain";
  paused_until_ = order.action == "pause" ? TimePoint::max() : TimePoint();
  if (order.action == "pause" && order.seconds > 0 && order.seconds < longest_timed_pause) {
    paused_until_ = now + std::chrono::ceil<Duration>(std::chrono::duration<double>(order.seconds));
  }
}

Allowance OwnerPolicy::allow(unsigned threads, bool is_gpu, bool has_work) const {
  Allowance allowance = after_steering(threads, is_gpu, has_work);
  allowance.needs_memory = now_ < memory_short_until_;
  return allowance;
}

Allowance OwnerPolicy::after_steering(unsigned threads, bool is_gpu, bool has_work) const {
  const std::optional<Hold>& hold = readings_.hold;
  if (hold && hold->kind == Hold::Kind::pause) {
    return none_because("held", "paused by its owner" + hold->end_text());
  }
  if (hold && !has_work) return none_because("held", "drained by its owner");
  if (now_ < paused_until_) return none_because("paused", "paused from afar");

  Allowance allowance = after_yielding(threads, is_gpu);
  if (!hold && !draining_ && !leaving_) return allowance;
  // A draining device may finish its work, unless it has to yield to the owner.
  if (allowance.threads == 0) allowance.stop_for = Duration();
  allowance.threads = 0;
  allowance.state = "draining";
  allowance.reason = hold ? "drained by its owner" : "drained from afar";
  if (leaving_) allowance.reason = "it is shutting down";
  return allowance;
}

Allowance OwnerPolicy::after_yielding(unsigned threads, bool is_gpu) const {
  const auto yield = [&](std::string reason) {
    return none_because("yielding", std::move(reason), settings_.hand_back_after);
  };
  if (now_ < memory_short_until_) return none_because("yielding", "memory is short");
  if (readings_.outside_hours) {
    return none_because("yielding", "outside its hours: " + settings_.hours.text());
  }
  if (readings_.on_battery) return yield("on battery");
  if (readings_.last_input && now_ < *readings_.last_input + settings_.input_idle) {
    return yield("the keyboard or mouse is in use");
  }
  if (is_gpu) {
    if (is_gpu_taken()) return yield("a GPU is in someone else's use");
    const bool must_look = now_ > gpu_seen_ + longest_hidden_gpu;
    return {.threads = threads,
            .stop_for = must_look ? std::optional<Duration>(longest_hidden_gpu) : std::nullopt};
  }
  if (given_back() == 0) return {.threads = threads, .cpus = free_cpus_};

  const std::string reason = fmt::format("its owner uses {} of {} core{}", given_back(),
                                         cores_.size(), cores_.size() == 1 ? "" : "s");
  if (free_cpus_.empty()) return yield(reason);
  const auto lent = std::min(threads, static_cast<unsigned>(free_cpus_.size()));
  return {.threads = lent, .reason = lent < threads ? reason : "", .cpus = free_cpus_};
}

}  // namespace dicemill
