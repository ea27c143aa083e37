#pragma once

#include <optional>

#include "api/map/command_template.hpp"
#include "common/base/log.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/device_options.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

struct MapOptions {
  std::string name;
  CommandTemplate command;
  /// 0: none.
  std::uint64_t timeout_ms = 0;
  std::vector<std::string> files;
  std::vector<std::string> needs;
  std::uint64_t retries = 0;
  /// No line starts once so many have failed. 0: never.
  std::uint64_t halt_after = 0;
  /// Empty: none.
  fs::path job_log;
  bool resumes = false;
  bool reruns_failed = false;
  /// Without one, a private farm of `devices` runs the commands in the current folder.
  std::optional<Token> farm;
  DeviceOptions devices;
  Log tell = log_nothing;
  /// That of a StopSignals. The run ends once it is readable.
  int stop = -1;
};

struct MapTotals {
  enum class End : std::uint8_t { complete, halted, stopped, output_closed };
  End end = End::complete;
  /// Both count those of the job log too.
  std::uint64_t lines = 0;
  std::uint64_t failed = 0;
};

/// Unwinds a run that ends early.
struct MapEnded : std::exception {
  explicit MapEnded(MapTotals::End how) : end(how) {}
  MapTotals::End end;
};

/// Runs a command for each line of standard input, and passes on what each prints, in input order.
/// A line that cannot be read is an InputError once all before it are done.
MapTotals run_map(const MapOptions& options);

}  // namespace dicemill
