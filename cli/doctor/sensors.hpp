#pragma once

#include <string>
#include <vector>

namespace dicemill {

struct SensorFinding {
  std::string subject;
  /// A worker still runs if a sensor does not work.
  bool works = false;
  /// What it reads now, or what would make it work.
  std::string text;
};

/// Tries each sensor by which a worker would notice this machine's owner.
std::vector<SensorFinding> examine_sensors();

}  // namespace dicemill
