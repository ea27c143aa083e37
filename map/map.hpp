#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/log.hpp"
#include "programs/map_format.hpp"
#include "protocol/device_options.hpp"
#include "protocol/token.hpp"

namespace dicemill {

struct MapOptions {
  std::string name;
  /// Its folder and environment are left empty.
  MapOrder order;
  std::vector<std::string> files;
  std::vector<std::string> needs;
  std::uint64_t retries = 0;
  /// Empty: none.
  fs::path job_log;
  bool resumes = false;
  /// Without one, a private farm of `devices` runs the commands in the current folder.
  std::optional<Token> farm;
  DeviceOptions devices;
  Log tell = log_nothing;
  /// The run ends once this descriptor is readable.
  int stop = -1;
};

struct MapTotals {
  enum class End : std::uint8_t { complete, stopped, output_closed };
  End end = End::complete;
  /// Both count those of the job log too.
  std::uint64_t lines = 0;
  std::uint64_t failed = 0;
};

/// Runs a command for each line of standard input, and passes on what each prints, in input order.
/// A line that cannot be read is an InputError once all before it are done.
MapTotals run_map(const MapOptions& options);

}  // namespace dicemill
