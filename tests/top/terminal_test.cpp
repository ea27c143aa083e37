#include <doctest/doctest.h>

#include <csignal>
#include <sstream>

#include "tests/support/farm.hpp"
#include "tests/top/tmux.hpp"

namespace dicemill {
namespace {

bool has_text(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

// Empty if the host has no row.
std::string host_row(const std::string& screen, const std::string& name) {
  std::istringstream rows(screen);
  for (std::string row; std::getline(rows, row);) {
    if (row.starts_with(name + " ")) return row;
  }
  return "";
}

// Waits for a host's row to show a state, or with none to go. `--success` prints how long it took.
void await_host(const Tmux& tmux, const std::string& name, const std::string& state) {
  const TimePoint start = Clock::now();
  const std::string what = name + " " + (state.empty() ? "gone" : state);
  tmux.await_screen(
      [&](const std::string& screen) {
        const std::string row = host_row(screen, name);
        return state.empty() ? row.empty() && has_text(screen, "HOST") : has_text(row, state);
      },
      what);
  const std::string took = fmt::format("{} after {:.2f} s", what, in_seconds(Clock::now() - start));
  CHECK_MESSAGE(has_text(tmux.screen(), "q quit"), took);
}

TEST_CASE("top shows workers that join, yield and die, and outlasts its broker") {
  TestBroker broker;
  const TemporaryDirectory owner;
  const Tmux tmux(broker.token("watch"));
  tmux.enter("$dicemill top");
  tmux.await("No workers yet");

  TestWorker ada(broker, "ada", {"--device", "cpu", "--threads", "1", "--owner-dir", owner.path()});
  await_host(tmux, "ada", "idle");
  tmux.await("join      ada");

  REQUIRE(run_command({.arguments = {DICEMILL_PROGRAM, "pause", "--owner-dir", owner.path()}})
              .exit.succeeded());
  await_host(tmux, "ada", "paused");
  tmux.await("yield     ada");

  ada.process().signal(SIGKILL);
  await_host(tmux, "ada", "");
  tmux.await("leave     ada");

  broker.kill();
  tmux.await("The broker has been silent");
  broker.start();
  const TestWorker bob(broker, "bob");
  await_host(tmux, "bob", "idle");
  CHECK(has_text(tmux.screen(), "leave     ada"));
}

TEST_CASE("top follows keys and the window's size, and always gives the terminal back") {
  const TestBroker broker;
  const Tmux tmux(broker.token("watch"));
  const auto await_shell = [&](const std::string& word) {
    tmux.await_screen([](const auto& screen) { return has_text(screen, "ready>"); }, "the shell");
    tmux.enter("clear; [[ $(stty -g) == $modes ]] && echo " + word + "-$((1 + 1))");
    tmux.await(word + "-2");
    CHECK(tmux.run({"display", "-p", "#{alternate_on} #{cursor_flag}"}) == "0 1\n");
  };
  const auto await_status = [&](const std::string& status) {
    tmux.await("status " + status);
    await_shell("restored");
  };
  tmux.enter("modes=$(stty -g); $dicemill top");
  tmux.await("─────");
  CHECK(has_text(tmux.styled_screen(), "\x1b[32m"));
  tmux.press("s");
  tmux.await("by farm load");
  CHECK(!has_text(tmux.screen(), "ADDRESS"));
  tmux.run({"resize-window", "-x", "140", "-y", "30"});
  tmux.await("ADDRESS");

  tmux.press("C-z");
  await_shell("stopped");
  tmux.enter("fg; echo status $?");
  tmux.await("by farm load");
  tmux.press("q");
  await_status("0");

  tmux.enter("NO_COLOR=1 LC_ALL=C $dicemill top; echo status $?");
  tmux.await("# farm");
  CHECK(!has_text(tmux.styled_screen(), "\x1b[32m"));
  tmux.press("C-c");
  await_shell("interrupted");

  tmux.enter("TERM=dumb $dicemill top; echo status $?");
  tmux.await("cannot draw on a terminal of the type 'dumb'");
  await_status("2");
}

TEST_CASE("without a terminal, top names the commands that need none") {
  const Finished finished = run_command({.arguments = {DICEMILL_PROGRAM, "top"}});
  CHECK(finished.exit.status == 2);
  CHECK(finished.out.empty());
  CHECK(has_text(finished.err, "needs a terminal"));
  CHECK(has_text(finished.err, "dicemill watch"));
}

}  // namespace
}  // namespace dicemill
