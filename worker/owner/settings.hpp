#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/files.hpp"
#include "worker/owner/hours.hpp"

namespace dicemill {

enum class Sensor : std::uint8_t { load, memory, battery, gpu, input };

/// When a worker gives way to its machine's owner. With the default values, it never does.
struct OwnerSettings {
  std::set<Sensor> sensors;
  /// The load is measured even if it is none of the `sensors`, for those who watch the farm.
  bool reports_load = false;
  Hours hours;
  /// Where the owner may leave a Hold.
  std::vector<fs::path> hold_folders;
  /// How long the owner must have left a core or a GPU alone before the farm has it again.
  Duration retake_after = std::chrono::seconds(5);
  /// The same for the keyboard and the mouse.
  Duration input_idle = std::chrono::minutes(2);
  /// How long a stopped device keeps its unfinished work.
  Duration hand_back_after = std::chrono::seconds(10);
  /// Where the sensors find proc/, sys/ and dev/.
  fs::path root = "/";
};

}  // namespace dicemill
