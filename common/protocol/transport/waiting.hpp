#pragma once

#include <algorithm>
#include <vector>

#include "common/base/clock.hpp"

namespace dicemill {

/// What one turn of an event loop waits for: each part of the process adds its own.
class Waiting {
 public:
  /// A negative descriptor is passed over.
  void on_readable(int descriptor) { sources_.push_back({nullptr, descriptor, false}); }
  void on_writable(int descriptor) { sources_.push_back({nullptr, descriptor, true}); }
  /// `socket` is libzmq's handle.
  void on_message(void* socket) { sources_.push_back({socket, -1, false}); }
  void until(TimePoint deadline) { deadline_ = std::min(deadline_, deadline); }
  /// Looks again and again for this long before it sleeps, which saves the time to wake up.
  void spin_for(Duration time) { spin_ = time; }

  /// Returns once any source is ready or the deadline has come, and now and then sooner.
  void wait() const;

 private:
  struct Source {
    void* socket;
    int descriptor;
    bool writing;
  };
  std::vector<Source> sources_;
  TimePoint deadline_ = TimePoint::max();
  Duration spin_{};
};

/// Whether a read would not wait. False for a negative descriptor.
bool is_readable(int descriptor);

}  // namespace dicemill
