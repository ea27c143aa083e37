#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "common/base/os/process.hpp"

namespace dicemill {

/// A folder in which `dicemill` is run as a user would.
class ReportFolder : public TemporaryDirectory {
 public:
  void write(const fs::path& name, std::string_view text) const {
    fs::create_directories((path() / name).parent_path());
    write_file(path() / name, text);
  }

  /// `line` is for a shell, in which runs are local and take one thread.
  [[nodiscard]] Finished shell(const std::string& line) const {
    const std::string program = R"(dicemill() {
      if [ "$1" = report ]; then "$0" "$@"; else "$0" "$@" --local --device cpu --threads 1 --json; fi
    }
    )";
    return run_command(
        {.arguments = {"sh", "-c", program + line, DICEMILL_PROGRAM}, .directory = path()});
  }

  /// Makes the run, which must write a.run, and returns its page.
  [[nodiscard]] std::string page_after(const std::string& line) const {
    const Finished done = shell(line + "\ndicemill report a.run --out a.html");
    REQUIRE_MESSAGE(done.exit.succeeded(), done.err);
    return read_file(path() / "a.html");
  }
};

inline bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace dicemill
