// How an executor runs commands: their output, their end, and the limits that they meet.

#include <doctest/doctest.h>

#include <csignal>

#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

#define CHECK_HOLDS(text, part) CHECK(doctest::String((text).c_str()) == doctest::Contains(part))

/// `dicemill map FLAGS -- bash -c SCRIPT`, with the line as $0, in the background.
struct RunningMap {
  RunningMap(const std::string& input, const std::string& flags, const std::string& script,
             const std::string& first = ":")
      : child(
            {.arguments = {"bash", "-c",
                           fmt::format(R"({}; exec "$0" map {} -- bash -c "$1" < <({}) >out 2>err)",
                                       first, flags, input),
                           DICEMILL_PROGRAM, script},
             .directory = folder.path()}) {}

  [[nodiscard]] bool has(const std::string& name) const { return fs::exists(folder.path() / name); }
  [[nodiscard]] std::string file(const std::string& name) const {
    return read_file(folder.path() / name);
  }
  int status() {
    REQUIRE(eventually([&] { return child.poll().has_value(); }));
    return child.wait().status;
  }

  TemporaryDirectory folder;
  Child child;
};

/// A worker with two slots and small limits.
struct SmallWorker {
  /// Line 1 waits beside line 2, which does the deed, until line 3 has run in the same slot.
  [[nodiscard]] RunningMap beside(const std::string& deed) const {
    return {"seq 3", farm + " --collect 'kept{}'",
            fmt::format(R"(case $0 in
      1) echo 1 >kept1; : >$TMPDIR/first; until [ -e $TMPDIR/last ]; do sleep 0.01; done;;
      2) until [ -e $TMPDIR/first ]; do sleep 0.01; done; {};;
      3) sleep 0.15; : >$TMPDIR/last;;
      esac; echo $0)",
                        deed)};
  }

  TemporaryDirectory cache;
  TestBroker broker;
  std::string farm = "--farm=" + broker.token("submit");
  TestWorker worker{
      broker,
      "ada",
      {"--device=cpu", "--threads=2", "--memory=40M", "--scratch=2M"},
      std::vector<std::string>{"PATH=/usr/bin:/bin", "XDG_CACHE_HOME=" + cache.path().string()}};
};

TEST_CASE("output that passes through a child arrives") {
  RunningMap map("seq 4", "--local --threads=4",
                 "exec > >(sleep 0.05; cat) 2> >(sleep 0.05; cat >&2); echo $0; echo e$0 >&2");
  CHECK(map.status() == 0);
  CHECK(map.file("out") == "1\n2\n3\n4\n");
  CHECK(map.file("err") == "e1\ne2\ne3\ne4\n");
}

// They run together, since each takes the whole grace period.
TEST_CASE("a command gets one SIGTERM, time to clean up, and then SIGKILL") {
  const std::string script = R"(trap 'seq 30000; sleep 0.1 && echo >>terms' TERM
    echo $$ >pid; mv pid ready; while :; do sleep 0.05; done)";
  RunningMap late("seq 1", "--local --timeout=500ms", script);
  RunningMap interrupted("seq 1", "--local", script);
  REQUIRE(eventually([&] { return interrupted.has("ready"); }));
  interrupted.child.signal(SIGINT);

  CHECK(interrupted.status() == 130);
  CHECK_FALSE(is_running(std::stoi(interrupted.file("ready"))));
  CHECK(interrupted.file("terms") == "\n");

  CHECK(late.status() == 1);
  CHECK_HOLDS(late.file("err"), "timed out after 0.5 s");
  if (!late.has("ready")) return;  // on a busy machine it may not have got so far
  CHECK(late.file("terms") == "\n");
  CHECK(late.file("out").ends_with("\n30000\n"));
}

TEST_CASE("commands clean up in their folder when their job is cancelled or their worker stops") {
  const TestBroker broker;
  TestWorker worker(broker, "ada", {"--device=cpu", "--threads=1", "--no-sandbox"});
  const TemporaryDirectory marks;
  const std::string farm = "--farm=" + broker.token("submit");
  // The shell dies at once, and its child holds no pipe.
  RunningMap map("echo " + marks.path().string(), farm + " --name=job",
                 R"(: >own; (trap 'sleep 0.1 && mv own $0/clean; exit' TERM
                    : >$0/ready; while :; do sleep 0.05; done) &>/dev/null & wait)");
  REQUIRE(eventually([&] { return fs::exists(marks.path() / "ready"); }));
  SUBCASE("cancelled") { CHECK(Background({"cancel", "job", farm}).finish().succeeded()); }
  SUBCASE("stopped") {
    worker.process().signal(SIGINT);
    CHECK(worker.finish().succeeded());
    CHECK(fs::exists(marks.path() / "clean"));
  }
  CHECK(eventually([&] { return fs::exists(marks.path() / "clean"); }));
}

TEST_CASE_FIXTURE(SmallWorker, "only the line that passes a limit fails, and it is told why") {
  const std::string memory = "limit of 40M of memory; `dicemill worker --memory";
  const std::string scratch = "limit of 2M of scratch files; `dicemill worker --scratch";
  std::vector<std::pair<std::string, std::string>> deeds = {
      {"dd if=/dev/zero bs=50M count=1 | sleep 60 & exit 0", memory},
      {"exec yes >big", scratch},
      {"head -c 3M /dev/zero | split -b 100K - $TMPDIR/part; sleep 60", scratch}};
  if (has_landlock()) deeds.emplace_back("kill $PPID; kill -9 $PPID; kill 0", "signal 15");
  if (!has_landlock()) skip("only the sandbox keeps a command from killing its parent");
  for (const auto& [deed, cause] : deeds) {
    const std::string& told = deed;  // clang 14 cannot capture a binding
    CAPTURE(told);
    RunningMap map = beside(deed);
    CHECK(map.status() == 1);
    CHECK(map.file("out") == "1\n3\n");
    CHECK(map.has("kept1"));
    CHECK_HOLDS(map.file("err"), "1 of 3 lines failed");
    CHECK_HOLDS(map.file("err"), cause.c_str());
  }
}

TEST_CASE_FIXTURE(SmallWorker, "what ended lines have left makes room, and fails no other line") {
  RunningMap map("seq 12", farm, "head -c 500K /dev/zero >left$0; sleep 0.05");
  CHECK_MESSAGE(map.status() == 0, map.file("err"));
}

TEST_CASE("lines wait for descriptors, and commands keep the user's limit") {
  RunningMap map("seq 60", "--local --threads=60", "sleep 0.05; ulimit -Sn",
                 "ulimit -Sn 64; ulimit -Hn 100");
  CHECK_MESSAGE(map.status() == 0, map.file("err"));
  std::string expected;
  for (int line = 0; line < 60; ++line) expected += "64\n";
  CHECK(map.file("out") == expected);
}

}  // namespace
}  // namespace dicemill
