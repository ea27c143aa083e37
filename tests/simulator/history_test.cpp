#include <doctest/doctest.h>
#include <fmt/format.h>

#include <list>

#include "tests/simulator/actors.hpp"

namespace dicemill::simulator {
namespace {

constexpr double storm_seconds = 30;
constexpr double seconds_to_end = 3600;

/// Half a minute in which anything may happen, and then calm, in which every job must end.
class History {
 public:
  History(std::uint64_t seed, bool traces) : world_(seed, traces) {
    for (auto count = world_.below(5); count > 0; --count) add_host();
    add_submitter();
    const double mean_gap = world_.spread(0.2, 5);
    for (double time = 0; time < storm_seconds; time += world_.between(0, 2 * mean_gap)) {
      world_.after(time, [this] { make_trouble(); });
    }
  }

  void run() {
    world_.run_until(storm_seconds, [] { return false; });
    world_.is_stormy = false;
    hosts_.emplace_back(world_, work_, "steady", 1, Host::Health::sound);
    const auto all_ended = [&] {
      return std::all_of(submitters.begin(), submitters.end(),
                         [](const Submitter& submitter) { return submitter.has_ended(); });
    };
    if (!world_.run_until(seconds_to_end, all_ended)) throw Violation("a job did not end");
    require_soon("a job or a lease outlived its end", [](const FarmState& farm) {
      return farm.jobs.empty() &&
             std::all_of(farm.devices.begin(), farm.devices.end(),
                         [](const auto& device) { return device.second.leases.empty(); });
    });
    for (Host& host : hosts_) host.kill();
    for (Submitter& submitter : submitters) submitter.kill();
    require_soon("a peer outlived its end", [](const FarmState& farm) {
      return farm.peers.empty() && farm.devices.empty() && farm.holders.empty();
    });
  }

  [[nodiscard]] const AllWork& work() const { return work_; }

  std::list<Submitter> submitters;

 private:
  void require_soon(const char* violation, bool (*holds)(const FarmState&)) {
    const auto condition = [&] { return world_.farm() != nullptr && holds(*world_.farm()); };
    if (!world_.run_until(world_.now() + 90, condition)) throw Violation(violation);
  }

  void add_host() {
    using enum Host::Health;
    const auto health = world_.chance(0.85) ? sound : world_.chance(0.7) ? crashes : refuses;
    const double slowness = world_.chance(0.4)   ? 1
                            : world_.chance(0.3) ? 1000
                                                 : world_.spread(1, 1000);
    hosts_.emplace_back(world_, work_, fmt::format("host {}", hosts_.size()), slowness, health);
  }

  void add_submitter() {
    submitters.emplace_back(world_, work_, fmt::format("job {}", submitters.size()));
  }

  auto& any_of(auto& peers) {
    return *std::next(peers.begin(), static_cast<long>(world_.below(peers.size())));
  }

  void make_trouble() {
    const double seconds = world_.spread(0.3, 15);
    const auto kind = world_.below(56);
    if (kind < 8 || hosts_.empty()) return add_host();
    if (kind < 13) return add_submitter();
    if (kind < 15) return world_.restart_broker(seconds / 3);
    if (kind < 17) return any_of(submitters).freeze(seconds);
    if (kind < 18) {
      Submitter& submitter = any_of(submitters);
      return world_.chance(0.5) ? submitter.kill() : submitter.cancel();
    }
    if (kind >= 50) return submitters.back().cancel_batch();
    if (kind >= 48) return world_.freeze_broker(seconds / 2);
    if (kind >= 45) return any_of(submitters).restart(seconds);
    if (kind >= 43) return any_of(submitters).cut_off(seconds);
    Host& host = any_of(hosts_);
    if (!host.is_alive()) return;
    if (kind >= 40) return host.cut_off(seconds);
    if (kind < 23) return host.kill();
    if (kind < 28) return host.freeze(world_.chance(0.1) ? 40 : seconds);
    if (kind < 33) return host.yield(seconds);
    if (kind < 36) return host.wedge();
    host.kill_an_executor();
  }

  World world_;
  AllWork work_;
  std::list<Host> hosts_;
};

TEST_CASE("in random histories each item counts once, and every job ends") {
  if (const auto seed = number_in("DICEMILL_HISTORY")) {
    CHECK_NOTHROW(History(*seed, true).run());
    return;
  }
  std::map<std::string, std::uint64_t> totals;
  for (std::uint64_t seed = 0; seed < number_in("DICEMILL_HISTORIES").value_or(300); ++seed) {
    INFO("replay it with DICEMILL_HISTORY=", seed);
    History history(seed, false);
    CHECK_NOTHROW(history.run());
    for (const Work& work : history.work()) {
      if (!work.runs) continue;
      totals["items with side effects"] += work.runs->last.size();
      totals["of those, run again after their worker was lost"] += work.runs->repeated;
    }
    for (const Submitter& submitter : history.submitters) {
      totals["submitters resumed"] += submitter.restarts;
      totals["batches cancelled"] += submitter.batches_cancelled;
      ++totals["jobs"];
      totals["complete jobs"] += submitter.is_complete ? 1 : 0;
      totals["bad items found"] += submitter.found_poison ? 1 : 0;
      totals["results counted"] += submitter.results;
      totals["results passed over"] += submitter.repeats;
      for (const TimeKindText& kind : time_kinds) {
        totals[fmt::format("seconds {}", kind.label)] +=
            static_cast<std::uint64_t>(submitter.device_time[kind.kind]);
      }
    }
  }
  // The histories must reach what they are meant to test.
  for (const auto& [name, count] : totals) {
    MESSAGE(name, ": ", count);
    CHECK(count > 0);
  }
  CHECK(totals["complete jobs"] > totals["jobs"] * 2 / 3);
}

TEST_CASE("a seed gives the same history each time") {
  const auto results_of = [](std::uint64_t seed) {
    History history(seed, false);
    history.run();
    std::vector<std::uint64_t> results;
    for (const Submitter& submitter : history.submitters) results.push_back(submitter.results);
    return results;
  };
  CHECK(results_of(7) == results_of(7));
  CHECK(results_of(7) != results_of(8));
}

}  // namespace
}  // namespace dicemill::simulator
