#pragma once

#include <string>

#include "dicemill/run_file.hpp"

namespace dicemill {

/// Unwinds a run in which a device has given a wrong result. It is no std::exception, so that a
/// sampler's own handlers let it pass.
struct WrongDevice {
  DeviceName device;
  /// For the user: what it did.
  std::string finding;
};

}  // namespace dicemill
