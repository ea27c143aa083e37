#include "programs/process/program.hpp"

#include <doctest/doctest.h>

#include <csignal>

#include "kernels/runner.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

struct InFolder {
  Program start(const std::string& script) {
    return {place,
            {.arguments = {"sh", "-c", script}, .on_out = [this](auto text) { out += text; }}};
  }
  std::string why_not(const std::string& name) const {
    try {
      const Program program(place, {.arguments = {name}});
    } catch (const Error& error) {
      return error.what();
    }
    return "it started";
  }

  TemporaryDirectory folder;
  ProgramContext place{"opencl:1:12", 3, folder.path()};
  TimeLimit limit{60};
  std::string out;
};

TEST_CASE_FIXTURE(InFolder,
                  "a program learns its threads and device, and its last errors are kept") {
  Program program = start("echo $OMP_NUM_THREADS $DICEMILL_OPENCL; seq 100000 >&2; exit 3");
  CHECK(program.wait(limit) == Program::Wake::ended);
  CHECK(program.finish().status == 3);
  CHECK(out == "3 1:12\n");
  const std::string text = program.describe("failed");
  CHECK(text.starts_with("`sh -c 'echo $OMP"));
  CHECK(text.ends_with("99999\n100000"));
  CHECK(text.size() < 2000);
}

TEST_CASE_FIXTURE(InFolder,
                  "a program is ended at its time limit, or when its range is cancelled") {
  Program program = start("exec sleep 600");
  TimeLimit short_limit(0.01);
  CHECK(program.wait(short_limit) == Program::Wake::timed_out);
  CHECK(program.finish().signal == SIGTERM);

  const Pipe cancel;
  write_all(cancel.write_end.get(), "!");
  place.cancel = cancel.read_end.get();
  CHECK_THROWS_AS(start("exec sleep 600").wait(limit), RangeCancelled);
}

TEST_CASE_FIXTURE(InFolder, "output is read to its end, and what else is left is killed") {
  Program program = start(R"(sleep 600 >/dev/null 2>&1 & echo $!
    (until grep -q ') Z' /proc/$$/stat; do sleep 0.01; done; echo late) &)");
  CHECK(program.wait(limit) == Program::Wake::ended);
  CHECK(program.finish().succeeded());
  CHECK(out.ends_with("\nlate\n"));
  CHECK(eventually([&] { return !is_running(std::stoi(out)); }));
}

TEST_CASE_FIXTURE(InFolder, "a stopped program may clean up, though we ignore SIGTERM") {
  const auto before = std::signal(SIGTERM, SIG_IGN);
  Program program = start(R"(trap 'seq 100000; exec >&- 2>&-; sleep 0.05; exit 7' TERM
    echo $$; while :; do sleep 0.01; done)");
  std::signal(SIGTERM, before);
  while (out.empty()) {
    TimeLimit moment(0.01);
    REQUIRE(program.wait(moment) == Program::Wake::timed_out);
  }
  kill(-std::stoi(out), SIGSTOP);
  CHECK(program.finish().status == 7);
  CHECK(out.ends_with("\n100000\n"));
}

TEST_CASE_FIXTURE(InFolder, "a program that cannot start says why") {
  CHECK(why_not("./sim") == "`./sim` cannot start: ./sim is missing; ship it with the job's files");
  write_file(folder.path() / "sim", "#!/bin/sh\r\n");
  CHECK(why_not("./sim").ends_with("use chmod +x on it"));
  CHECK(why_not("sim").ends_with("write ./sim"));
  fs::permissions(folder.path() / "sim", fs::perms::owner_all);
  CHECK(why_not("./sim").ends_with("must not end in CRLF"));
}

}  // namespace
}  // namespace dicemill
