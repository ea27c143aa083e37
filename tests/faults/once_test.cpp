// `map` on commands that record their own runs, while its processes are stopped, cut off and
// killed.
#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <functional>
#include <list>
#include <map>
#include <random>
#include <sstream>

#include "tests/cli/workspace.hpp"
#include "tests/faults/hosts.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// A broker, two workers and a `map`, all real processes. With `hosts`, each has one of its own.
class RecordedMap {
 public:
  enum Part : std::uint8_t { broker, ada, bob, submitter };

  RecordedMap(std::string name, int lines, const Hosts* hosts = nullptr)
      : name_(std::move(name)),
        lines_(lines),
        hosts_(hosts),
        address_(fmt::format("{}:{}", hosts != nullptr ? Hosts::hub_address : "127.0.0.1",
                             free_ports())) {
    for (int line = 1; line <= lines; ++line) input_ += fmt::format("{}\n", line);
    folder_.write("input", input_);
    folder_.write("runs", "");
    start(broker);
    REQUIRE_MESSAGE(eventually([&] { return contains(log_.text(), "listening"); }), log_.text());
    for (const char* role : {"worker", "submit"}) {
      folder_.write(role, folder_.run({"token", role, "--state", "state"}).out);
    }
    for (const Part part : {ada, bob, submitter}) start(part);
  }

  [[nodiscard]] bool has_begun() const { return runs().size() >= 2; }

  void signal(Part part, int number) const { kill(parts_.at(part).value().id(), number); }
  void restart(Part part) {
    if (part == ada || part == bob) dead_.push_back(scratch_of(part));
    parts_.at(part).reset();
    start(part);
  }
  void set_cut_off(Part part, bool is_cut_off) const {
    if (hosts_ == nullptr || part == broker) return;
    if (is_cut_off) hosts_->cut_off(part);
    if (!is_cut_off) hosts_->reconnect(part);
  }

  void open_gate() const { folder_.write("gate", ""); }

  void check_end() {
    INFO(name_);
    Child& map = parts_.at(submitter).value();
    REQUIRE_MESSAGE(eventually([&] { return map.poll().has_value(); }, 90s), log_.text());
    INFO(log_.text());
    CHECK(map.wait().succeeded());
    CHECK(read_file(folder_.path() / "output") == input_);
    for (const auto& [line, places] : runs()) {
      for (std::size_t run = 0; run + 1 < places.size(); ++run) {
        const std::string& place = places[run];
        const std::string told =
            fmt::format("line {} ran again after it had run in {}", line, place);
        INFO(told);
        CHECK(std::any_of(dead_.begin(), dead_.end(), [&](const fs::path& scratch) {
          return place.starts_with(scratch.string() + "/");
        }));
      }
    }
  }

 private:
  /// For each line, the folders in which it began.
  [[nodiscard]] std::map<int, Words> runs() const {
    std::map<int, Words> all;
    std::istringstream text(read_file(folder_.path() / "runs"));
    std::string place;
    for (int line = 0; text >> line >> place;) all[line].push_back(place);
    return all;
  }

  [[nodiscard]] fs::path scratch_of(Part part) const {
    return folder_.path() / fmt::format("cache-{}-{}", int{part}, lives_.at(part));
  }

  [[nodiscard]] Words words_of(Part part) const {
    if (part == broker) return {"broker", "--listen", address_, "--state", "state"};
    if (part != submitter) {
      return {"worker",       "--farm=@worker", "--dedicated",
              "--device=cpu", "--threads=2",    "--no-sandbox"};
    }
    // The second and the last line outlast all that happens.
    const std::string script = fmt::format(
        R"(echo "$1 $PWD" >> "$0/runs"; sleep 0.$(($1 % 4)); echo "$1"
           case $1 in 2 | {}) until [ -e "$0/gate" ]; do sleep 0.2; done; esac)",
        lines_);
    return {"map", "--farm=@submit", "--joblog=log", "--resume", "--", "sh",
            "-c",  script,           folder_.path(), "{}"};
  }

  void start(Part part) {
    ++lives_.at(part);
    fs::create_directory(scratch_of(part));
    const Descriptor input(open((folder_.path() / "input").c_str(), O_RDONLY | O_CLOEXEC));
    const Descriptor output(
        open((folder_.path() / "output").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    const Words entry = hosts_ != nullptr ? hosts_->enter(part) : Words{};
    parts_.at(part).emplace(Command{
        .arguments = entry +
                     Words{"env", "XDG_CACHE_HOME=" + scratch_of(part).string(), DICEMILL_PROGRAM} +
                     words_of(part),
        .directory = folder_.path(),
        .descriptors = {input.get(), part == submitter ? output.get() : log_.descriptor(),
                        log_.descriptor()}});
  }

  std::string name_;
  int lines_;
  const Hosts* hosts_;
  std::string address_;
  std::string input_;
  Workspace folder_;
  Capture log_;
  std::array<std::optional<Child>, 4> parts_;
  std::array<int, 4> lives_{};
  std::vector<fs::path> dead_;
};

/// The faults must last for set times, so all farms suffer theirs side by side.
class Timetable {
 public:
  RecordedMap& add(const std::string& name, int lines, const Hosts* hosts = nullptr) {
    return farms_.emplace_back(name, lines, hosts);
  }
  void at(Duration time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  void stop(RecordedMap& farm, RecordedMap::Part part, Duration from, Duration length) {
    at(from, [&farm, part] { farm.signal(part, SIGSTOP); });
    at(from + length, [&farm, part] { farm.signal(part, SIGCONT); });
  }

  void add_random(unsigned seed, const Hosts* hosts) {
    RecordedMap& farm = add(fmt::format("seed {}", seed), 100, hosts);
    std::mt19937 random(seed);
    const auto up_to = [&](unsigned milliseconds) { return 1ms * (random() % milliseconds); };
    // Early, since the lines wait for a worker that is killed. No other is away for 10 s.
    at(up_to(500), [&farm] { farm.restart(RecordedMap::broker); });
    at(1s + up_to(500), [&farm] { farm.restart(RecordedMap::bob); });
    for (const auto part : {RecordedMap::broker, RecordedMap::ada, RecordedMap::submitter}) {
      stop(farm, part, 2s + up_to(2000), up_to(5500));
      const Duration cut = 2s + up_to(3000);
      at(cut, [&farm, part] { farm.set_cut_off(part, true); });
      at(cut + up_to(4000), [&farm, part] { farm.set_cut_off(part, false); });
    }
    for (int kill = 0; kill < 4; ++kill) {
      at(kill == 0 ? 1s : 10s + up_to(3000), [&farm] { farm.restart(RecordedMap::submitter); });
    }
  }

  void run() {
    for (const RecordedMap& farm : farms_) REQUIRE(eventually([&] { return farm.has_begun(); }));
    const TimePoint start = Clock::now();
    for (const auto& [time, event] : events_) {
      std::this_thread::sleep_until(start + time);
      event();
    }
    for (const RecordedMap& farm : farms_) farm.open_gate();
    for (RecordedMap& farm : farms_) farm.check_end();
  }

 private:
  std::list<RecordedMap> farms_;
  std::multimap<Duration, std::function<void()>> events_;
};

TEST_CASE(
    "a command runs once, and the output is a serial run's, whatever is stopped or restarted" *
    doctest::test_suite("long")) {
  const std::string obstacle = Hosts::obstacle();
  if (!obstacle.empty())
    skip("cutting off takes user namespaces, iproute2 and nftables: " + obstacle);
  std::optional<Hosts> hosts;
  if (obstacle.empty()) hosts.emplace(3);

  Timetable plan;
  plan.stop(plan.add("Ctrl-Z", 12), RecordedMap::submitter, 0s, 13s);
  plan.stop(plan.add("a stalled broker", 12), RecordedMap::broker, 0s, 7s);
  RecordedMap& stalled = plan.add("stalled workers", 12);
  for (const auto worker : {RecordedMap::ada, RecordedMap::bob}) plan.stop(stalled, worker, 0s, 7s);
  RecordedMap& restarted = plan.add("a restart while a worker is stalled", 12);
  plan.stop(restarted, RecordedMap::ada, 0s, 7s);
  plan.at(1s, [&] { restarted.restart(RecordedMap::broker); });
  RecordedMap& leaving = plan.add("a restart while the workers drain", 2);
  plan.at(0s, [&] {
    for (const auto worker : {RecordedMap::ada, RecordedMap::bob}) leaving.signal(worker, SIGTERM);
  });
  plan.at(1s, [&] { leaving.restart(RecordedMap::broker); });
  const char* seed = std::getenv("DICEMILL_SEED");
  plan.add_random(seed != nullptr ? std::stoul(seed) : 1, hosts ? &*hosts : nullptr);
  plan.run();
}

}  // namespace
}  // namespace dicemill
