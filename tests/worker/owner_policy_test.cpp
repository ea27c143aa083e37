#include <doctest/doctest.h>

#include "common/base/error.hpp"
#include "worker/owner/policy.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// A policy, fed a reading every 150 ms of made-up time.
struct Desktop {
  explicit Desktop(std::vector<Cpus> cores = {{0}, {1}, {2}, {3}}) : policy({}, std::move(cores)) {}

  void pass(Duration time) {
    for (const TimePoint end = now + time; now < end;) policy.observe(readings, now += 150ms);
  }
  void load(double cores, Duration time, std::map<int, double> by_cpu = {}) {
    readings.load = Load{cores, std::move(by_cpu)};
    pass(time);
  }
  [[nodiscard]] Allowance cpu(unsigned threads = 4) const {
    return policy.allow(threads, false, has_work);
  }
  [[nodiscard]] Allowance gpu() const { return policy.allow(1, true, has_work); }

  OwnerPolicy policy;
  Readings readings;
  TimePoint now = TimePoint() + 1h;
  bool has_work = true;
};

TEST_CASE("the owner gets as many cores as they use, down to the last") {
  Desktop desktop;
  desktop.load(0.25, 3s);
  CHECK(desktop.cpu().threads == 4);
  desktop.load(1.1, 300ms);
  CHECK(desktop.cpu().cpus == Cpus{1, 2, 3});
  CHECK(desktop.cpu().reason == "its owner uses 1 of 4 cores");
  CHECK(desktop.cpu(2).threads == 2);
  CHECK(desktop.cpu(2).reason.empty());
  desktop.load(3.9, 300ms);
  CHECK(desktop.cpu().threads == 0);
  CHECK(desktop.cpu().state == "yielding");
  CHECK(desktop.cpu().stop_for == 10s);
  CHECK(desktop.gpu().threads == 1);
}

TEST_CASE("a blip costs no core, and a lull returns none") {
  Desktop desktop;
  desktop.load(4, 150ms);
  CHECK(desktop.policy.is_unsure());
  CHECK(desktop.cpu().threads == 4);
  desktop.load(0, 1s);
  desktop.load(2, 2s);
  desktop.load(0, 4s);
  CHECK(desktop.cpu().threads == 2);
  desktop.load(1, 2s);
  CHECK(desktop.cpu().threads == 3);
  desktop.readings.load.reset();
  desktop.pass(6s);
  CHECK(desktop.cpu().threads == 4);
}

TEST_CASE("a job that gets half of each core that it shares with us soon has all that it wants") {
  std::vector<Cpus> cores;
  cores.reserve(16);
  for (int cpu = 0; cpu < 16; ++cpu) cores.push_back({cpu});
  Desktop desktop(cores);
  for (int reading = 0; reading < 6; ++reading) {
    const double free = 16 - desktop.cpu(16).threads;
    desktop.load(free + (12 - free) / 2, 150ms);
  }
  CHECK(desktop.cpu(16).threads == 4);
}

TEST_CASE("the owner gets the core that they are on, with all its hardware threads") {
  Desktop desktop({{0, 2}, {1, 3}});
  desktop.load(0.5, 450ms, {{0, 0.1}, {3, 0.5}});
  CHECK(desktop.cpu().cpus == Cpus{0, 2});
  CHECK(desktop.cpu().threads == 2);
}

TEST_CASE("battery, input, memory and hours stop every device") {
  Desktop desktop;
  std::string reason;
  Duration keeps_work = 10s;
  Duration calm = 150ms;
  SUBCASE("battery") {
    desktop.readings.on_battery = true;
    reason = "on battery";
  }
  SUBCASE("input") {
    desktop.readings.last_input = desktop.now;
    reason = "keyboard";
    calm = 2min;
  }
  SUBCASE("memory") {
    desktop.readings.short_of_memory = true;
    reason = "memory";
    keeps_work = 0s;
    calm = 30s;
  }
  SUBCASE("hours") {
    desktop.readings.outside_hours = true;
    reason = "hours";
    keeps_work = 0s;
  }
  desktop.pass(150ms);
  desktop.readings = {.last_input = desktop.readings.last_input};
  desktop.pass(calm - 1s);
  for (const Allowance& allowance : {desktop.cpu(), desktop.gpu()}) {
    CHECK(allowance.threads == 0);
    CHECK(allowance.reason.find(reason) != std::string::npos);
    CHECK(allowance.stop_for == keeps_work);
  }
  desktop.pass(1s);
  CHECK(desktop.cpu().threads == 4);
  CHECK(!desktop.gpu().stop_for);
}

TEST_CASE("a GPU in use is left alone, and one that hides its users is stopped for a look") {
  Desktop desktop;
  desktop.readings.gpu = {.hidden = true};
  desktop.policy.observe({}, desktop.now);
  desktop.pass(59s);
  CHECK(!desktop.gpu().stop_for);
  desktop.pass(2s);
  CHECK(desktop.gpu().stop_for);
  CHECK(desktop.gpu().threads == 1);
  desktop.readings.gpu = {.foreign = 0.8};
  desktop.pass(1s);
  CHECK(desktop.gpu().threads == 0);
  CHECK(desktop.cpu().threads == 4);
  desktop.readings.gpu = {.foreign = 0.05};
  desktop.pass(6s);
  CHECK(!desktop.gpu().stop_for);
}

TEST_CASE("a pause from afar may end by itself, and the owner's is not lifted from afar") {
  Desktop desktop;
  desktop.policy.steer({"pause", "ada", 60}, desktop.now);
  desktop.pass(59s);
  CHECK(desktop.cpu().state == "paused");
  desktop.pass(2s);
  CHECK(desktop.cpu().threads == 4);
  desktop.readings.hold = Hold{};
  desktop.pass(150ms);
  desktop.policy.steer({"unpause", "ada"}, desktop.now);
  CHECK(desktop.cpu().state == "held");
  CHECK(desktop.cpu().stop_for == 0s);
}

TEST_CASE("a drain lets work end, but only on what the owner leaves") {
  Desktop desktop;
  desktop.readings.hold = Hold{Hold::Kind::drain};
  desktop.load(1, 1s);
  CHECK(desktop.cpu().state == "draining");
  CHECK(desktop.cpu().threads == 0);
  CHECK(desktop.cpu().cpus.size() == 3);
  CHECK(!desktop.cpu().stop_for);
  desktop.load(4, 1s);
  CHECK(desktop.cpu().stop_for == 0s);
  desktop.has_work = false;
  CHECK(desktop.cpu().state == "held");
}

TEST_CASE("working hours wrap around midnight and the week's end") {
  const auto include = [](const char* text, int day, int hour, int minute = 0) {
    Hours hours;
    hours.add(text, "--hours");
    std::tm time{};
    time.tm_wday = day;
    time.tm_hour = hour;
    time.tm_min = minute;
    return hours.include(time);
  };
  CHECK(include("19:00-07:30", 0, 7, 29));
  CHECK(!include("19:00-07:30", 0, 7, 30));
  CHECK(include("Mon-Fri 18 - 8", 6, 7));
  CHECK(!include("Mon-Fri 18-8", 1, 7));
  CHECK(include("mon-fri 18-8, Saturday-Sun", 0, 12));
  CHECK(!include("Sat-Sun", 1, 0));
  CHECK(include("0-24", 3, 23, 59));
  for (const char* bad : {"", "9", "9-25", "7pm-7am", "9:60-10", "9-17,", "9-17 Mon", "Mon Tue"}) {
    CHECK_THROWS_AS(Hours().add(bad, "--hours"), InputError);
  }
}

}  // namespace
}  // namespace dicemill
