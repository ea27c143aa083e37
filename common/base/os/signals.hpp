#pragma once

#include "common/base/os/descriptor.hpp"

namespace dicemill {

/// Turns SIGINT, SIGTERM and SIGHUP into something to poll. Make one before any thread starts:
/// threads inherit the blocked signals, which stay blocked for good. `nohup` still hides SIGHUP.
class StopSignals {
 public:
  StopSignals();

  /// Readable while a signal waits to be taken.
  [[nodiscard]] int descriptor() const { return signals_.get(); }
  /// The next signal that came, or 0. Never waits.
  int take();

 private:
  Descriptor signals_;
};

}  // namespace dicemill
