#include "cli/top/layout.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <climits>
#include <clocale>
#include <cmath>
#include <cwchar>

namespace dicemill::top {
namespace {

using namespace std::chrono_literals;

wire::WorkerStatus worker_named(const std::string& name, double farm = 0, double foreign = 0) {
  return {.name = name,
          .state = "idle",
          .devices = {{.id = "cpu", .name = "Some CPU", .threads = 8, .state = "idle"}},
          .host = {.cpus = 8, .own_load = farm, .foreign_load = foreign}};
}

/// A screen with no terminal behind it, in a locale that lasts as long.
class Screen {
 public:
  explicit Screen(const char* locale = "C.UTF-8") { REQUIRE(std::setlocale(LC_CTYPE, locale)); }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { std::setlocale(LC_CTYPE, "C"); }

  void add_hosts(int count) {
    for (int i = count; i > 0; --i) {
      farm_status.snapshot.workers.push_back(worker_named(fmt::format("node{}", i)));
    }
  }

  void press(Key::Kind kind) {
    view.press({kind});
    text();
  }
  void type(std::string_view letters) {
    for (const char letter : letters) view.press({Key::Kind::letter, {letter}});
  }

  /// Also checks, by the C library's measure, that it is all text and fills the screen.
  std::string text() {
    const std::vector<Line> lines = lay_out(farm_status, view, size, now);
    REQUIRE(std::ssize(lines) == size.rows);
    std::wstring screen;
    for (const Line& line : lines) {
      std::wstring row;
      for (const auto& letter : line.letters()) row += letter.code;
      REQUIRE(wcswidth(row.c_str(), row.size()) == size.columns);
      screen += row + L'\n';
    }
    std::string bytes(screen.size() * MB_LEN_MAX + 1, '\0');
    bytes.resize(std::wcstombs(bytes.data(), screen.c_str(), bytes.size()));
    return bytes;
  }

  bool shows(std::string_view part) { return text().find(part) != std::string::npos; }

  std::string row(int number) {
    std::string rest = text();
    for (; number > 0; --number) rest.erase(0, rest.find('\n') + 1);
    return rest.substr(0, rest.find('\n'));
  }
  std::string first_host() { return row(4).substr(0, row(4).find(' ')); }

  FarmStatus farm_status;
  View view;
  Size size = {80, 24};
  TimePoint now;
};

TEST_CASE("a bar shows the farm's load and the foreign load apart, also without colour") {
  Screen screen("C");
  screen.farm_status.snapshot.workers = {worker_named("ada", 4, 2), worker_named("bob", 9, 0.3),
                                         worker_named("cyd", std::nan(""), -1)};
  CHECK(screen.shows("ada  ######ooo...  4.0   2.0    8"));
  CHECK(screen.shows("bob  ###########o  9.0   0.3    8"));
  CHECK(screen.shows("cyd  ............  0.0   0.0    8"));
  CHECK(screen.shows("24 CPUs: # farm 13.0  o other 2.3  free 8.7"));
}

TEST_CASE("workers on one machine count once in the totals") {
  Screen screen;
  screen.farm_status.snapshot.workers = {worker_named("ada", 4), worker_named("ada-2", 4)};
  for (auto& worker : screen.farm_status.snapshot.workers) worker.machine = "one";
  CHECK(screen.shows("8 CPUs: ▇ farm 4.0"));
}

TEST_CASE("a thousand hosts scroll, sort and filter, and leave room for jobs and events") {
  Screen screen;
  screen.add_hosts(1000);
  screen.farm_status.snapshot.workers[300].host.foreign_load = 5;
  screen.farm_status.snapshot.workers[500].heartbeat_age = 3;
  screen.farm_status.snapshot.jobs = {{.id = 1, .name = "slab", .state = "running"}};
  screen.farm_status.take({1, "yield", "node700"});
  for (const char* part : {"1000 hosts: 1 silent, 999 idle", "1-14 of 1000", "slab", "yield",
                           "q quit", "s sort", "/ filter"}) {
    CHECK_MESSAGE(screen.shows(part), screen.text());
  }
  screen.press(Key::Kind::down);
  CHECK(screen.first_host() == "node2");
  screen.press(Key::Kind::page_down);
  CHECK(screen.first_host() == "node16");
  screen.press(Key::Kind::end);
  screen.press(Key::Kind::up);
  CHECK(screen.shows("986-999 of 1000"));

  screen.type("r");
  CHECK(screen.first_host() == "node1000");
  screen.type("ss");
  CHECK(screen.shows("by other load"));
  CHECK(screen.first_host() == "node700");
  screen.type("sss");
  CHECK(screen.first_host() == "node500");
  CHECK(screen.shows("silent for 3s"));

  screen.type("/NODE42q");
  CHECK(!screen.view.wants_to_quit);
  CHECK(screen.shows("Nothing matches"));
  screen.press(Key::Kind::erase);
  screen.press(Key::Kind::enter);
  CHECK(screen.first_host() == "node42");
  screen.type("d");
  CHECK(screen.row(5).find("Some CPU") != std::string::npos);
  screen.press(Key::Kind::escape);
  screen.type("z");
  CHECK(screen.shows("1-19 of 2000"));
}

TEST_CASE("a job shows its progress and estimate, or why it waits") {
  Screen screen("C");
  const std::string why = "no device fits it: it needs opencl + fp64 + a-rather-long-tag";
  screen.farm_status.snapshot.jobs = {{.id = 1,
                                       .name = "slab",
                                       .state = "running",
                                       .devices = 2,
                                       .rate = 12.3e6,
                                       .outlook = {true, 0.5, 200, "price 8.35 ± 0.02"}},
                                      {.id = 2, .name = "rare", .state = "waiting", .reason = why}};
  CHECK(screen.shows("slab ====....  50%  3m20s 12.3M/s  price 8.35 +- 0.02"));
  CHECK(screen.shows("waiting: no device fits it"));
  CHECK(!screen.shows("long-tag"));
  screen.press(Key::Kind::next_pane);
  for (int i = 0; i < 9; ++i) screen.press(Key::Kind::right);
  CHECK(screen.shows("a-rather-long-tag\n"));
  CHECK(screen.shows("price 8.35"));
}

TEST_CASE("an event that also comes in a snapshot shows once, and old ones are let go") {
  FarmStatus farm_status;
  farm_status.take({1, "join", "ada", "", 10});
  farm_status.take({.events = {{1, "join", "ada", "", 10}, {2, "join", "bob", "", 11}}}, {});
  farm_status.take({1, "join", "ada", "", 20});  // from a restarted broker
  CHECK(farm_status.events.size() == 3);
  for (std::uint64_t i = 2; i < 5000; ++i) farm_status.take({i, "join", "cyd", "", 20});
  CHECK(farm_status.events.size() == FarmStatus::most_events);
  CHECK(farm_status.events.begin()->second.sequence == 4999);
}

TEST_CASE("silence is told until the next snapshot, above the last news") {
  Screen screen;
  screen.add_hosts(1);
  screen.now += 1500ms;
  CHECK(!screen.shows("silent"));
  screen.now += 3500ms;
  CHECK(screen.shows("The broker has been silent for 5s"));
  CHECK(screen.shows("node1"));
  screen.farm_status.trouble = "cannot reach the broker";
  CHECK(screen.shows("cannot reach the broker"));
  screen.farm_status.take({}, screen.now);
  CHECK(!screen.shows("broker"));
}

TEST_CASE("any name stays text and keeps the columns") {
  Screen screen;
  const std::pair<std::string, std::string> names[] = {
      {"a\x1b[2J\n", "a\\x1b[2J\\x0a    "},
      {"計算機", "計算機          "},
      {"cafe\u0301", "cafe\u0301            "},
      {"x\xff\xe8\xa8", "x\\xff\\xe8\\xa8   "},
      {"\xc2\x9b\u200d", "\\u009b\\u200d    "},
      {std::string("a\0b", 3), "a\\x00b          "},
      {"compute-node-rack12-0034", "compute…k12-0034"},
      {"計算機計算機計算機計算機", "計算機… 機計算機"}};
  for (const auto& [name, shown] : names) {
    screen.farm_status.snapshot.workers.push_back(worker_named(name));
  }
  for (const auto& [name, shown] : names) {
    CHECK_MESSAGE(screen.shows("\n" + shown + " ····"), screen.text());
  }
}

TEST_CASE("every size is filled exactly, in either locale") {
  for (const char* locale : {"C", "C.UTF-8"}) {
    Screen screen(locale);
    const std::string odd = "計算\x1b]0;x\a\xff e\u0301 計算機計算機計算機計算機計算機";
    screen.add_hosts(3);
    screen.farm_status.snapshot.workers.push_back(worker_named(odd, 1e300, INFINITY));
    screen.farm_status.snapshot.jobs = {
        {.id = UINT64_MAX, .name = odd, .reason = odd, .outlook = {true, 7, 1e300, odd}}};
    screen.farm_status.take({1, odd, odd, odd, 1e300});
    for (const char* keys : {"", "d", "z", "?", "x/abc"}) {
      screen.type(keys);
      for (const int columns : {0, 1, 7, 21, 40, 61, 80, 131, 300}) {
        for (const int rows : {0, 1, 3, 4, 10, 11, 24}) {
          screen.size = {columns, rows};
          screen.press(Key::Kind::right);
        }
      }
    }
  }
}

}  // namespace
}  // namespace dicemill::top
