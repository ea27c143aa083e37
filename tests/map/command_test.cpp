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

}  // namespace
}  // namespace dicemill
