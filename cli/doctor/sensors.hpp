#pragma once

#include <string>
#include <vector>

namespace dicemill {

struct SensorFinding {
  std::string subject;
  /// A worker does without one that does not.
  bool works = false;
  /// What it reads now, or what would make it work.
  std::string text;
};

/// Tries each sensor by which a worker would notice this machine's owner.
std::vector<SensorFinding> examine_sensors();

}  // namespace dicemill
