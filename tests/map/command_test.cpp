#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

bool has_part(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

/// A user's folder, and their shell, in which `map` is `dicemill map` on their farm.
struct MapUser {
  [[nodiscard]] Command script(const std::string& text) const {
    return {.arguments = {"sh", "-c", R"(P=$1 F=$2; map() { "$P" map $F "$@"; }; )" + text, "sh",
                          DICEMILL_PROGRAM, where},
            .directory = folder.path()};
  }
  [[nodiscard]] Finished shell(const std::string& text, int status = 0) const {
    Finished finished = run_command(script(text));
    CHECK_MESSAGE(finished.exit.status == status, finished.err);
    return finished;
  }
  [[nodiscard]] std::string file(const std::string& name) const {
    return read_file(folder.path() / name);
  }

  TemporaryDirectory folder;
  std::string where = "--local --threads=3";
};

struct MapFarmUser : MapUser {
  MapFarmUser() { where = "--farm=" + broker.token("submit"); }

  [[nodiscard]] TestWorker worker(const std::string& name,
                                  const std::string& path = "/usr/bin:/bin") const {
    return {broker,
            name,
            {"--device=cpu", "--threads=2", "--tag", name},
            std::vector<std::string>{"PATH=" + path, "XDG_CACHE_HOME=" + cache.path().string()}};
  }

  TemporaryDirectory cache;
  TestBroker broker;
};

TEST_CASE_FIXTURE(MapUser, "a line stays one argument, in the user's folder and environment") {
  write_file(folder.path() / "in", "a  b; $(touch x) *\r\n\n--help\n'\xff");
  const auto run =
      shell(R"(export MINE=m; map -- sh -c 'echo "$MINE $# $1 [$2]"; ls >&2' - {#} <in)");
  CHECK(run.out == "m 2 1 [a  b; $(touch x) *]\nm 2 2 []\nm 2 3 [--help]\nm 2 4 ['\xff]\n");
  CHECK(run.err == "in\nin\nin\nin\n");
}

TEST_CASE_FIXTURE(MapUser, "outputs keep their order behind a slow line, and each runs once") {
  const auto run = shell(R"(seq 200 | map -- sh -c 'echo $0 >>ran
    while [ $0 = 1 ] && ! grep -qx 200 ran; do sleep 0.01; done; echo $0')");
  CHECK(run.out == shell("seq 200").out);
  CHECK(shell("sort -n ran").out == run.out);
}

TEST_CASE_FIXTURE(MapUser, "failures are tried again only on request, and give status 1") {
  auto run =
      shell(R"(seq 2 | map --retries 2 -- sh -c 'echo >>$0; [ $0 = 1 -a $(wc -l <$0) = 2 ]')", 1);
  CHECK(file("1") == "\n\n");
  CHECK(file("2") == "\n\n\n");
  CHECK(has_part(run.err, "1 of 2 lines failed"));
  run = shell("echo 60 | map --timeout 50ms sleep", 1);
  CHECK(has_part(run.err, "`sleep 60`: timed out after 0.05 s"));
  CHECK(has_part(shell("seq 9 | map ./nothing", 1).err, "./nothing is missing"));
  run = shell(R"(printf 'a\nb\0\nc\n' | map echo)", 2);
  CHECK(run.out == "a\n");
  CHECK(has_part(run.err, "line 2"));
}

TEST_CASE_FIXTURE(MapUser, "output streams, and an interrupted run goes on from its log") {
  const std::string flags =
      R"( --joblog log --resume -- sh -c 'echo $0 >>ran; echo $0; [ $0 = b ]')";
  Command command = script(R"(exec "$P" map $F)" + flags + " >out");
  const Pipe input;
  command.descriptors = {input.read_end.get(), -1, -1};
  Child first(command);
  write_all(input.write_end.get(), "a\n");
  REQUIRE(eventually([&] { return fs::exists(folder.path() / "out") && file("out") == "a\n"; }));
  first.signal(SIGINT);
  CHECK(first.wait().status == 130);

  CHECK(has_part(shell("echo b | map" + flags, 2).err, "other input"));
  CHECK(shell(R"(printf 'a\nb\n' | map)" + flags, 1).out == "b\n");
  CHECK(file("ran") == "a\nb\n");
  CHECK(shell("yes | map echo | head -1").out == "y\n");
}

// Line 1 waits for the file `go`. No line can share its range, and so be held up by it.
constexpr const char* behind_a_slow_line = R"( --joblog log --resume --halt-after 99 -- sh -c '
  echo $0 >>ran; while [ $0 = 1 -a ! -e go ]; do sleep 0.01; done; echo out $0; echo err $0 >&2
  echo $0 >$0.txt' <in >>out 2>&1)";

bool spool_has(const MapUser& user, const std::string& text) {
  std::error_code none;
  const fs::directory_iterator files(user.folder.path() / "log.spool", none);
  return std::any_of(begin(files), end(files),
                     [&](const auto& file) { return has_part(read_file(file), text); });
}

TEST_CASE_FIXTURE(MapUser, "lines that waited for an earlier one outlast a kill") {
  write_file(folder.path() / "in", "1\n2\n3\n");
  Child first(script(std::string(R"(exec "$P" map $F)") + behind_a_slow_line));
  REQUIRE(eventually([&] { return spool_has(*this, "out 2") && spool_has(*this, "out 3"); }));
  first.signal(SIGKILL);
  first.wait();
  CHECK(has_part(shell("map --joblog log true <in", 2).err, "--resume"));
  CHECK(shell(std::string(": >go; map") + behind_a_slow_line + "; grep -v 1 ran | sort").out ==
        "2\n3\n");
  CHECK(file("out") == "out 1\nerr 1\nout 2\nerr 2\nout 3\nerr 3\n");
  CHECK_FALSE(fs::exists(folder.path() / "log.spool"));
}

// A limit on the size of files stands in for a full disk. Sizes are in blocks of 512 bytes.
TEST_CASE_FIXTURE(MapUser, "a full disk is an error, after which a resumed run loses nothing") {
  const std::string map = R"(seq 3 | map --joblog log --resume -- sh -c 'echo $0 >>ran
    seq ${0}0000' >>out)";
  const std::string expected =
      shell("seq 90000 | tee out; for n in 1 2 3; do seq ${n}0000; done").out;
  CHECK(has_part(shell("ulimit -f 20; " + map, 1).err, "log.spool"));
  CHECK(has_part(shell(": >ran; ulimit -f 1200; " + map, 1).err, "line 2 to standard output"));
  CHECK(shell(map + "; grep -c [12] ran").out == "2\n");
  CHECK((file("out") == expected));

  CHECK(has_part(shell("rm log; seq 90000 >out; (ulimit -f 1200; " + map + " 2>&1); " + map).err,
                 "line 2"));
  CHECK((shell("grep -v '^dicemill: cannot write line 2' out").out == expected));
}

TEST_CASE_FIXTURE(MapUser, "a released job log is resumed, and its failed lines on request") {
  fs::copy_file(DICEMILL_SOURCE_DIR "/tests/map/released.log", folder.path() / "log");
  write_file(folder.path() / "in", "a\nb c\nbad\nd\n");
  const std::string rest = R"( --joblog log -- sh -c 'echo "$1"; [ "$1" != bad ]' sh)";
  CHECK(shell("<in map --resume" + rest, 1).out == "d\n");
  CHECK(shell("sed s/d$/d2/ in | sed s/bad2/bad/ | map --resume-failed" + rest, 2).out.empty());
  CHECK(shell("<in map --resume-failed" + rest, 1).out == "bad\n");
}

TEST_CASE_FIXTURE(MapUser, "a run halts after so many failures, and goes on once they are mended") {
  const std::string rest = R"( --joblog log -- sh -c 'echo $0 >>ran; [ $0 = 1 -o -e mended ]')";
  const auto run = shell("seq 50 | map --threads 1 --halt-after 2" + rest, 1);
  CHECK(has_part(run.err, "2 of 3 lines failed"));
  CHECK(file("ran") == "1\n2\n3\n");
  CHECK(shell(": >mended >ran; seq 50 | map --resume-failed" + rest + "; sort -n ran").out ==
        shell("seq 2 50").out);
  CHECK(shell("seq 50 | map --resume" + rest + "; wc -l <ran").out == "49\n");
}

TEST_CASE_FIXTURE(MapUser, "a closed stream is an error as soon as it is needed") {
  CHECK(has_part(shell("map echo <&-", 2).err, "closed"));
  CHECK(has_part(shell("seq 2 | map --joblog log echo >&-", 1).err, "closed"));
  CHECK(shell("seq 2 | map --joblog log --resume echo 2>&-").out == "1\n2\n");
  CHECK(has_part(shell(R"("$P" --version >&-)", 1).err, "standard output"));
}

TEST_CASE_FIXTURE(MapFarmUser, "columns reach a farm, and a glob that matches nothing is told") {
  const TestWorker ada = worker("ada");
  for (const char* place : {"--local", "$F"}) {
    const auto run = shell(fmt::format(
        R"(rm -f *.txt; seq 9 | sed 's/.*/x,in\/&.dat/' | "$P" map {} --colsep , \
           --collect '{{2/.}}.txt' --collect 'no-{{1}}*' touch {{2/.}}.txt; cat 1.txt 9.txt)",
        place));
    CHECK(run.err.starts_with("dicemill: line 1: --collect 'no-x*' matches no file"));
    CHECK(run.err.ends_with("--collect 'no-{1}*' matched no file for 9 lines\n"));
    CHECK(std::count(run.err.begin(), run.err.end(), '\n') == 4);
  }
}

TEST_CASE_FIXTURE(MapFarmUser, "a resumed run takes over the commands that a killed one left") {
  const TestWorker ada(broker, "ada", {"--device=cpu", "--threads=3", "--no-sandbox"});
  // At the kill, line 1 has failed for good, line 2 is in its second try, and line 3 in its first.
  const std::string map = R"(exec "$P" map $F --joblog log --resume-failed --retries 1 \
    --halt-after 99 -- sh -c 'cd "$0"; echo $1 >>ran; [ $1 = 1 -a ! -e go ] && exit 1
    [ $1 = 2 -a ! -e tried ] && : >tried && exit 1
    until [ -e go ]; do sleep 0.01; done; echo $1' "$PWD" <in >>out)";
  CHECK(shell("seq 3 >in; : >ran >log").out.empty());
  Child first(script(map + " 2>err"));
  REQUIRE(eventually([&] { return file("ran").size() == 10 && has_part(file("log"), "failed"); }));
  first.signal(SIGKILL);
  first.wait();
  CHECK(shell(": >go; (" + map + "); sort ran | xargs").out == "1 1 1 2 2 3\n");
  CHECK(file("out") == "1\n2\n3\n");
  CHECK_FALSE(fs::exists(folder.path() / "log.spool"));
}

TEST_CASE_FIXTURE(MapFarmUser, "files ship, and only what each command wrote comes back") {
  const TestWorker ada = worker("ada");
  const TestWorker bob = worker("bob");
  const auto run = shell(R"(mkdir -p data/empty; : >data/none.txt; echo old >in.txt
    printf '#!/bin/sh\nls data; cat in.txt >$1.txt; mkdir -p out; echo $1 >out/$1' >tool
    chmod +x tool
    seq 3 | map --file tool --file data --file in.txt --collect '*.txt' --collect out/{} ./tool)");
  CHECK(run.out == "empty\nnone.txt\nempty\nnone.txt\nempty\nnone.txt\n");
  CHECK(run.err.empty());
  CHECK(shell("cat 1.txt 2.txt 3.txt out/*").out == "old\nold\nold\n1\n2\n3\n");
}

TEST_CASE_FIXTURE(MapFarmUser, "a command that is ended along with its worker runs elsewhere") {
  TestWorker ada = worker("ada", "/usr/bin:/bin:/wait");
  Child map(script(R"(echo 1 | map -- sh -c 'case $PATH in *wait) sleep 60; esac; echo $0' >out)"));
  const auto sleeps = [](pid_t process) {
    std::string name;
    return std::ifstream(fmt::format("/proc/{}/comm", process)) >> name && name == "sleep";
  };
  std::vector<pid_t> family;
  REQUIRE(eventually([&] {
    family = descendants(ada.process().id());
    return std::any_of(family.begin(), family.end(), sleeps);
  }));
  kill(ada.process().id(), SIGTERM);
  for (const pid_t process : family) kill(process, SIGTERM);
  CHECK(ada.finish().succeeded());
  const TestWorker bob = worker("bob");
  CHECK(map.wait().succeeded());
  CHECK(file("out") == "1\n");
}

TEST_CASE_FIXTURE(MapFarmUser, "a host that lacks the program leaves all lines to the others") {
  const TestWorker bare = worker("bare", "/nowhere");
  const TestWorker ada = worker("ada");
  CHECK(shell("seq 50 | map echo").out == shell("seq 50").out);
  CHECK(has_part(shell("seq 50 | map --needs bare echo", 1).err, "echo is not installed"));
  const auto run = shell(R"(printf '#!/usr/bin/env no-such-shell\n' >tool; chmod +x tool
    seq 50 | map --file tool ./tool)",
                         1);
  CHECK(has_part(run.err, "no worker can run the job"));
}

TEST_CASE_FIXTURE(MapFarmUser, "a small job does not wait for one with a long queue") {
  const TestWorker ada = worker("ada");
  const Capture printed;
  Command queue = script("seq 50000 | map -- sh -c 'sleep 0.1; echo $0'");
  queue.descriptors = {-1, printed.descriptor(), printed.descriptor()};
  const Child running(queue);
  REQUIRE(eventually([&] { return has_part(printed.text(), "\n10\n"); }));
  const auto lines_done = [&] { return std::ranges::count(printed.text(), '\n'); };
  const auto before = lines_done();
  CHECK(shell("seq 2 | map echo").out == "1\n2\n");
  CHECK(lines_done() < before + 100);
}

TEST_CASE_FIXTURE(MapFarmUser, "quick lines behind a stuck one move on when their worker pauses") {
  const auto start_worker = [&](const std::string& name) {
    return TestWorker(broker, name, {"--device=cpu", "--threads=1", "--no-sandbox"});
  };
  const TestWorker ada = start_worker("ada");
  write_file(folder.path() / "ran", "");
  Child running(script(R"(seq 600 | map -- sh -c 'echo $0 >>"$1/ran"; echo $0
    while [ $0 = 301 -a ! -e "$1/gate" ]; do sleep 0.05; done' {} "$PWD" >out)"));
  REQUIRE(eventually([&] { return has_part(file("ran"), "\n301\n"); }));
  CHECK(shell(R"("$P" pause ada $F)").exit.succeeded());
  const TestWorker bob = start_worker("bob");
  CHECK(eventually([&] { return std::ranges::count(file("ran"), '\n') == 600; }));
  CHECK(shell(R"(touch gate; "$P" unpause ada $F)").exit.succeeded());
  REQUIRE(eventually([&] { return running.poll().has_value(); }));
  CHECK(file("out") == shell("seq 600").out);
  CHECK(shell("sort -n ran").out == file("out"));
}

}  // namespace
}  // namespace dicemill
