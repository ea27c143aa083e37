#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

// A command for each line of input, as `dicemill map` runs it. Most fields are its flags.

namespace dicemill {

struct MapJob {
  /// The program and its arguments, with placeholders such as {}.
  std::vector<std::string> command;
  std::optional<std::string> colsep = {};
  std::vector<std::string> files = {};
  std::vector<std::string> collect = {};
  std::vector<std::string> needs = {};
  std::optional<double> timeout_seconds = {};
  std::uint64_t retries = 0;
  /// No line starts once so many have failed. 0: never.
  std::uint64_t halt_after = 0;
  std::filesystem::path job_log = {};
  bool resume = false;
  bool resume_failed = false;
  /// Empty: the program's.
  std::string name = {};

  /// The descriptors that the lines are read from, and that the commands' two streams go to.
  int input = 0;
  int output = 1;
  int errors = 2;
  /// Ends the running commands, which get some seconds to clean up; `abandon` cuts that short.
  std::stop_token stop = {};
  std::stop_token abandon = {};
};

struct MapTotals {
  enum class End : std::uint8_t { complete, halted, stopped, output_closed };

  End end = End::complete;
  /// Both count those of the job log too.
  std::uint64_t lines = 0;
  std::uint64_t failed = 0;
};

}  // namespace dicemill
