#pragma once

#include "api/map/command_template.hpp"
#include "common/base/log.hpp"
#include "common/client/farm_access.hpp"
#include "dicemill/map.hpp"

namespace dicemill {

/// What the parts of a map that is running share.
struct MapOptions {
  MapJob job;
  CommandTemplate command;
  /// Otherwise a private farm runs the commands in the current folder.
  bool is_on_farm = false;
  Log tell = log_nothing;
  /// The run ends once this descriptor is readable.
  int stop = -1;
};

/// Unwinds a run that ends early.
struct MapEnded : std::exception {
  explicit MapEnded(MapTotals::End how) : end(how) {}
  MapTotals::End end;
};

/// A line that cannot be read is an InputError once all before it are done.
MapTotals run_map(FarmAccess& access, const MapJob& job);

}  // namespace dicemill
