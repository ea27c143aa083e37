// A tightly synchronised job and a bulk one share a worker behind a slow link: a veth between two
// network namespaces, shaped with tc. The broker and both submitters are on its other side. The
// executors sleep instead of computing, so that the link is all that the jobs compete for.

#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <sstream>

#include "bench/report.hpp"
#include "common/base/os/signals.hpp"
#include "common/base/range_set.hpp"
#include "common/base/units.hpp"
#include "common/client/client.hpp"
#include "tests/faults/hosts.hpp"
#include "tests/support/eventually.hpp"
#include "worker/executor/executor.hpp"
#include "worker/worker.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr auto warm_up = 1s;
constexpr auto measured = 3s;
constexpr std::size_t bulk_item_bytes = std::size_t{64} << 10U;

std::string items_bytes(Range range, std::size_t each) {
  std::string bytes;
  for (auto item = range.begin; item < range.end; ++item)
    bytes.append(each, static_cast<char>(item));
  return bytes;
}

/// A payload reads "MICROSECONDS BYTES", for each item.
class SleepingRunner : public Runner {
 public:
  void set_batch(std::string_view payload) override {
    std::istringstream(std::string(payload)) >> microseconds_ >> bytes_;
  }
  Outcome run(Range range) override {
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds_ * range.size()));
    return {items_bytes(range, bytes_)};
  }

 private:
  std::uint64_t microseconds_ = 0;
  std::size_t bytes_ = 0;
};

std::string output_of(const Words& words) {
  const Finished finished = run_command({.arguments = words});
  if (!finished.exit.succeeded()) throw Error("`{}`: {}", fmt::join(words, " "), finished.err);
  return finished.out;
}

RangeResult next_result(Client& client) {
  while (auto event = client.next(30s)) {
    if (auto* result = std::get_if<RangeResult>(&*event)) return std::move(*result);
  }
  throw Error("a job has stalled");
}

JobId open_in_mode(Client& client, const std::string& name, ChannelMode mode) {
  const JobId job = client.open_job(name);
  client.hint(job, {.tasks = {mode}, .results = {mode}}, HintSource::code);
  client.add_variant(job, {.needs = {"cpu"}, .per_core = true});
  return job;
}

struct Trip {
  TimePoint end;
  double milliseconds = 0;
};

double median_trip(std::vector<Trip> trips) {
  std::sort(trips.begin(), trips.end(), [](const Trip& one, const Trip& other) {
    return one.milliseconds < other.milliseconds;
  });
  return trips.at(trips.size() / 2).milliseconds;
}

struct BulkOutcome {
  double megabits = 0;
  /// Items that came twice or with wrong bytes. A lost item would stall the job, and so fail it.
  std::uint64_t bad_items = 0;
};

struct Jobs {
  /// The synchronised job: each round starts when the one before has ended.
  [[nodiscard]] std::vector<Trip> synchronise(ChannelMode mode, TimePoint start) const {
    Client client(parse_token(token));
    const JobId job = open_in_mode(client, "sync", mode);
    std::vector<Trip> trips;
    while (Clock::now() < start + measured) {
      const TimePoint begin = Clock::now();
      client.submit(job, {fmt::format("{} 256", round_microseconds), 1});
      next_result(client);
      if (begin >= start) trips.push_back({Clock::now(), 1e3 * in_seconds(Clock::now() - begin)});
    }
    return trips;
  }

  /// The bulk job. An item takes three quarters as long to compute as to send.
  [[nodiscard]] BulkOutcome postprocess(ChannelMode mode, TimePoint start) const {
    constexpr std::uint64_t items = 64;
    const std::string payload =
        fmt::format("{} {}", bulk_item_bytes * 8 * 3 / 4 / link_megabits, bulk_item_bytes);
    Client client(parse_token(token));
    const JobId job = open_in_mode(client, "postprocess", mode);
    std::map<BatchId, RangeSet> missing;
    BulkOutcome outcome;
    std::optional<TimePoint> first;
    double bits = 0;
    while (Clock::now() < start + measured || !missing.empty()) {
      while (missing.size() < 3 && Clock::now() < start + measured) {
        missing[client.submit(job, {payload, items})].add({0, items});
      }
      const RangeResult result = next_result(client);
      RangeSet& rest = missing[result.batch];
      if (!rest.contains(result.range) ||
          result.result != items_bytes(result.range, bulk_item_bytes)) {
        outcome.bad_items += result.range.size();
      }
      rest.remove(result.range);
      if (rest.empty()) missing.erase(result.batch);

      const TimePoint now = Clock::now();
      if (now < start || now > start + measured) continue;
      if (first) {
        bits += 8 * static_cast<double>(result.result.size());
        outcome.megabits = bits / 1e6 / in_seconds(now - *first);
      }
      first = first.value_or(now);
    }
    return outcome;
  }

  /// Returns the median round trip and the bulk job's rate, and prints them.
  std::pair<double, double> row(const char* name, std::optional<ChannelMode> sync,
                                std::optional<ChannelMode> bulk) const {
    const TimePoint start = Clock::now() + warm_up;
    auto rate = std::async(std::launch::async,
                           [&] { return bulk ? postprocess(*bulk, start).megabits : 0.0; });
    const double trip = sync ? median_trip(synchronise(*sync, start)) : 0;
    const double megabits = rate.get();
    fmt::print("{:<28}{:>22}{:>16}\n", name, sync ? fmt::format("{:.2f}", trip) : "-",
               bulk ? fmt::format("{:.1f}", megabits) : "-");
    std::fflush(stdout);
    return {trip, megabits};
  }

  // Changes a running job to latency mode. The change counts as in effect once 21 round trips in a
  // row have a median under `quick` milliseconds.
  void tune_midway(Report& report, double quick) const {
    const TimePoint start = Clock::now() + warm_up;
    auto bulk =
        std::async(std::launch::async, [&] { return postprocess(ChannelMode::throughput, start); });
    auto sync =
        std::async(std::launch::async, [&] { return synchronise(ChannelMode::throughput, start); });
    std::this_thread::sleep_until(start + 1s);
    const TimePoint typed = Clock::now();
    output_of({DICEMILL_PROGRAM, "tune", "sync*", "mode=latency", "--farm", token});
    const std::vector<Trip> trips = sync.get();
    constexpr int in_a_row = 21;
    double seconds = std::numeric_limits<double>::infinity();
    for (auto trip = trips.begin(); trips.end() - trip >= in_a_row; ++trip) {
      if (trip->end < typed || median_trip({trip, trip + in_a_row}) >= quick) continue;
      seconds = in_seconds(trip[in_a_row - 1].end - typed);
      break;
    }
    report.below("seconds from `tune 'sync*' mode=latency` to its effect", seconds, 1);
    report.below("bulk items repeated or damaged across it",
                 static_cast<double>(bulk.get().bad_items), 1);
  }

  [[nodiscard]] bool measure() const {
    using enum ChannelMode;
    fmt::print("A link of {} Mbit/s; a synchronised round computes for {} us.\n\n", link_megabits,
               round_microseconds);
    fmt::print("{:<28}{:>22}{:>16}\n", "", "sync: round trip, ms", "bulk: Mbit/s");
    const double trip_alone = row("sync alone, latency", latency, {}).first;
    const double rate_alone = row("bulk alone, throughput", {}, throughput).second;
    const auto [trip, rate] = row("together, own hints", latency, throughput);
    row("together, both latency", latency, latency);
    row("together, both throughput", throughput, throughput);
    fmt::print("\n");
    Report report;
    report.below("own hints: median round trip, over that alone", trip / trip_alone, 2);
    report.at_least("own hints: bulk throughput, over that alone", rate / rate_alone, 0.8);
    tune_midway(report, 2 * std::max(trip, trip_alone));
    return report.all_met();
  }

  std::string token;
  std::uint64_t link_megabits = 0;
  std::uint64_t round_microseconds = 0;
};

bool measure_behind_link(const std::string& megabits, const std::string& microseconds) {
  if (parse_count(megabits, "MBITS") == 0) throw InputError("MBITS must be above 0");
  if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) {
    throw Error("this takes user namespaces, iproute2 and nftables: {}", obstacle);
  }
  const Hosts hosts(1);
  const auto on = [&](std::size_t host, const Words& command) {
    Words words = hosts.enter(host);
    words.insert(words.end(), command.begin(), command.end());
    return words;
  };
  for (const auto& [host, device] : {std::pair(0U, "to1"), std::pair(1U, "uplink")}) {
    output_of(on(host, {"sh", "-ec",
                        fmt::format("PATH=$PATH:/usr/sbin:/sbin; tc qdisc add dev {} root tbf "
                                    "rate {}mbit burst 16kb latency 50ms",
                                    device, megabits)}));
  }
  const TemporaryDirectory state;
  const Capture log;
  const std::vector<int> quiet = {STDIN_FILENO, log.descriptor(), log.descriptor()};
  const Child broker({.arguments = on(Hosts::hub, {DICEMILL_PROGRAM, "broker", "--state",
                                                   state.path(), "--listen", Hosts::hub_address}),
                      .descriptors = quiet});
  if (!eventually([&] { return log.text().find("token") != std::string::npos; })) {
    throw Error("the broker did not start: {}", log.text());
  }
  const auto token = [&](const char* role) {
    const std::string line = output_of({DICEMILL_PROGRAM, "token", role, "--state", state.path()});
    return line.substr(0, line.find('\n'));
  };
  const Child worker({.arguments = on(1, {own_program(), "worker", token("worker")})});
  return Child({.arguments = on(Hosts::hub, {own_program(), "submit", token("submit"), megabits,
                                             microseconds})})
      .wait()
      .succeeded();
}

// This program starts copies of itself in the namespaces.
bool play_role(const Words& words) {
  const std::string first = words.empty() ? "100" : words[0];
  if (first == "executor") {
    run_executor(read_executor_setup({words.begin() + 1, words.end()}),
                 [](const std::string& /*device*/, const VariantFiles& /*files*/) {
                   return std::make_unique<SleepingRunner>();
                 });
  } else if (first == "worker") {
    const StopSignals signals;
    const WorkerOptions options{.name = "ada",
                                .devices = {.threads = 1, .device = "cpu"},
                                .dedicated = true,
                                .confinement = {.sandbox = false}};
    Worker(parse_token(words.at(1)), options, signals.descriptor()).run();
  } else if (first == "submit") {
    return Jobs{words.at(1), parse_count(words.at(2), "MBITS"),
                parse_count(words.at(3), "MICROSECONDS")}
        .measure();
  } else {
    return measure_behind_link(first, words.size() > 1 ? words[1] : "1000");
  }
  return true;
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) try {
  return dicemill::play_role({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
