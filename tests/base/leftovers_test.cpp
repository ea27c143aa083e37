#include "common/base/os/leftovers.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <set>

#include "common/base/os/files.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

std::set<fs::path> entries_of(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

/// Leaves a temporary folder and half a file here, as a process does that is killed.
void die_in(const fs::path& folder) {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const TemporaryDirectory temporary(folder);
    fs::create_directories(temporary.path() / "read-only/deep");
    fs::permissions(temporary.path() / "read-only", fs::perms::owner_read);
    AtomicFile draft(folder / "table");
    draft.write("the first half");
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
}

TEST_CASE("what a killed process left is removed, and nothing else") {
  const TemporaryDirectory root;
  const TemporaryDirectory live(root.path());
  AtomicFile draft(root.path() / "result");
  // A user's own, and those of the first release, which did not lock them.
  for (const char* name : {"dicemill-master", "dicemill-Ab3xYz", "dicemill-tmp-backup"}) {
    fs::create_directory(root.path() / name);
  }
  fs::create_directory_symlink("dicemill-master", root.path() / "dicemill-tmp-0000-linked");
  const std::set<fs::path> kept = entries_of(root.path());

  die_in(root.path());
  REQUIRE(entries_of(root.path()).size() == kept.size() + 2);
  CHECK_FALSE(fs::exists(root.path() / "table"));
  static_cast<void>(TemporaryDirectory(root.path()));
  CHECK(entries_of(root.path()) == kept);

  draft.write("whole");
  draft.move_into_place();
  CHECK(read_file(root.path() / "result") == "whole");
}

TEST_CASE("another user's leftovers stay") {
  const TemporaryDirectory root;
  die_in(root.path());
  for (const fs::path& entry : entries_of(root.path())) {
    if (chown(entry.c_str(), geteuid() + 1, getegid()) != 0) return skip("it takes root");
  }
  remove_leftovers(root.path());
  CHECK(entries_of(root.path()).size() == 2);
}

TEST_CASE("processes that make and clean up at once take nothing from each other") {
  const TemporaryDirectory root;
  const auto loses_nothing = [&] {
    try {
      for (int turn = 0; turn < 200; ++turn) {
        const TemporaryDirectory own(root.path());
        write_file(own.path() / "own", "text");
        write_file(root.path() / "shared", "whole");
        if (read_file(root.path() / "shared") != "whole") return false;
      }
      return true;
    } catch (const std::exception&) {
      return false;
    }
  };
  std::array<pid_t, 4> children{};
  for (pid_t& child : children) {
    child = fork();
    REQUIRE(child >= 0);
    if (child == 0) _exit(loses_nothing() ? 0 : 1);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  CHECK(entries_of(root.path()) == std::set{root.path() / "shared"});
}

}  // namespace
}  // namespace dicemill
