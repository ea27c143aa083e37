#include <doctest/doctest.h>
#include <fmt/format.h>

#include <list>

#include "tests/simulator/actors.hpp"

namespace dicemill::simulator {
namespace {

enum class JobKind : std::uint8_t { sampling, tasks, map };

/// Has more work queued than the farm will ever do, or just two items.
class Rival : public Peer {
 public:
  Rival(World& world, AllWork& work, JobKind kind, double item_seconds, bool is_endless)
      : Peer(world, Role::submit, "rival"), work_(work), item_seconds_(item_seconds) {
    wire::OpenJob opening{.job = 1, .once = kind == JobKind::map};
    if (opening.once) opening.key = 1 + world.below(UINT64_MAX);
    book_.open(opening);
    book_.add(wire::AddVariant{1, {"any"}, {}, kind != JobKind::sampling}, {});

    const auto items =
        static_cast<std::uint64_t>(is_endless ? std::max(100 / item_seconds, 3000.0) : 2);
    work_.push_back({item_seconds, {}, opening.once, std::make_shared<Runs>()});
    wire::Submit batch{1, 1, std::to_string(work_.size() - 1), items, UINT64_MAX};
    if (opening.once) batch.inputs.resize(items);
    book_.add(std::move(batch));
  }

  /// Of the items that it has got.
  double seconds_done = 0;

 private:
  void start_session() override {
    for (const auto& statement : book_.restate()) send(statement);
  }
  void handle(const wire::Message& message) override {
    const auto* result = std::get_if<wire::Result>(&message);
    if (result == nullptr) return;
    if (const auto credit = book_.take(1, wire::weight(result->result))) send(*credit);
    if (book_.accept(*result))
      seconds_done += item_seconds_ * static_cast<double>(result->range.size());
  }

  AllWork& work_;
  double item_seconds_;
  OpenJobs book_;
};

/// A few sound hosts in calm weather.
class SharedFarm {
 public:
  explicit SharedFarm(std::uint64_t seed) : world(seed, number_in("DICEMILL_HISTORY") == seed) {
    world.is_stormy = false;
    for (auto count = 1 + world.below(3); count > 0; --count) {
      hosts_.emplace_back(world, work_, "host", world.spread(1, 2), Host::Health::sound);
    }
  }

  JobKind any_kind() { return static_cast<JobKind>(world.below(3)); }
  double any_length(JobKind kind) { return world.spread(kind == JobKind::map ? 0.02 : 1e-6, 0.1); }
  Rival& add(JobKind kind, double item_seconds, bool is_endless = true) {
    return rivals.emplace_back(world, work_, kind, item_seconds, is_endless);
  }
  void run_for(double seconds) {
    world.run_until(world.now() + seconds, [] { return false; });
  }

  World world;
  std::list<Rival> rivals;

 private:
  AllWork work_;
  std::list<Host> hosts_;
};

void for_each_seed(const std::function<void(std::uint64_t)>& check) {
  if (const auto seed = number_in("DICEMILL_HISTORY")) return check(*seed);
  for (std::uint64_t seed = 0; seed < number_in("DICEMILL_HISTORIES").value_or(20); ++seed) {
    INFO("replay it with DICEMILL_HISTORY=", seed);
    check(seed);
  }
}

TEST_CASE("beside any mix of long jobs, a new one has its first result within two seconds") {
  double longest = 0;
  for_each_seed([&](std::uint64_t seed) {
    SharedFarm farm(seed);
    for (auto count = 1 + farm.world.below(6); count > 0; --count) {
      const JobKind kind = farm.any_kind();
      farm.add(kind, farm.any_length(kind));
      farm.run_for(farm.world.between(0, 1));
    }
    farm.run_for(2);
    const double start = farm.world.now();
    const Rival& newcomer = farm.add(farm.any_kind(), 0.01, false);
    CHECK(farm.world.run_until(start + 2, [&] { return newcomer.seconds_done > 0; }));
    longest = std::max(longest, farm.world.now() - start);
  });
  MESSAGE("the longest wait, with up to a second to load the job: ", longest, " s");
}

TEST_CASE("twenty equal jobs get equal shares, whenever they came") {
  double worst = 0;
  for_each_seed([&](std::uint64_t seed) {
    SharedFarm farm(seed);
    const JobKind kind = farm.any_kind();
    const double item_seconds = farm.any_length(kind);
    while (farm.rivals.size() < 20) {
      farm.add(kind, item_seconds);
      farm.run_for(farm.world.between(0, 0.2));
    }
    // Long enough for each job to get some thirty leases on the slowest pool.
    const double seconds = std::max(24.0, 1200 * item_seconds);
    farm.run_for(seconds / 4);
    for (Rival& rival : farm.rivals) rival.seconds_done = 0;
    farm.run_for(seconds);
    double mean = 0;
    for (const Rival& rival : farm.rivals) mean += rival.seconds_done / 20;
    double furthest = 0;
    for (const Rival& rival : farm.rivals)
      furthest = std::max(furthest, std::fabs(rival.seconds_done / mean - 1));
    CHECK(mean > 0);
    CHECK(furthest < 0.25);
    worst = std::max(worst, furthest);
  });
  MESSAGE("the share furthest from an equal one was off by ", 100 * worst, "%");
}

}  // namespace
}  // namespace dicemill::simulator
