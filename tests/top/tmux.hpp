#pragma once

#include <string>
#include <vector>

#include "common/base/os/process.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {

/// A shell in an 80×24 window of a tmux server of our own, which ends with this object.
class Tmux {
 public:
  using Words = std::vector<std::string>;

  explicit Tmux(const std::string& token)
      : server_({.arguments = {"tmux", "-S", socket_, "-f", "/dev/null", "-D"}}) {
    if (!eventually([&] { return attempt({"show-options", "-s"}).exit.succeeded(); })) {
      throw Error("tmux does not start");
    }
    run({"new-session", "-d", "-x", "80", "-y", "24", "env", "-u", "NO_COLOR", "LC_ALL=C.UTF-8",
         "HISTFILE=", "PS1=ready> ", "DICEMILL_FARM=" + token,
         std::string("dicemill=") + DICEMILL_PROGRAM, "bash", "--norc"});
    await("ready>");
  }

  std::string run(const Words& words) const {
    const Finished finished = attempt(words);
    if (!finished.exit.succeeded()) throw Error("tmux {} failed: {}", words.front(), finished.err);
    return finished.out;
  }

  void press(const std::string& key) const { run({"send-keys", key}); }
  void enter(const std::string& line) const { run({"send-keys", line, "Enter"}); }

  [[nodiscard]] std::string screen() const { return run({"capture-pane", "-p"}); }
  [[nodiscard]] std::string styled_screen() const { return run({"capture-pane", "-p", "-e"}); }

  /// Waits for a screen that passes the test; throws with the last one otherwise.
  void await_screen(const auto& test, std::string_view what) const {
    std::string last;
    if (!eventually([&] { return test(last = screen()); })) {
      throw Error("expected {}, but the screen is:\n{}", what, last);
    }
  }

  void await(const std::string& text) const {
    await_screen([&](const std::string& shown) { return shown.find(text) != std::string::npos; },
                 text);
  }

 private:
  [[nodiscard]] Finished attempt(Words words) const {
    words.insert(words.begin(), {"tmux", "-u", "-N", "-S", socket_});
    return run_command({.arguments = words});
  }

  TemporaryDirectory folder_;
  std::string socket_ = folder_.path() / "tmux";
  Child server_;
};

}  // namespace dicemill
