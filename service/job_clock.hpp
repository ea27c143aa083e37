#pragma once

#include "common/base/clock.hpp"
#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// The time that counts towards a submitted job's limit. It stands still while the job waits for
/// the farm, which only the service can tell. So it is a file in the job's folder, which the
/// service winds on and the job reads, and it outlasts them both.
class JobClock {
 public:
  /// The service winds it about this often.
  static constexpr auto step = std::chrono::milliseconds(500);

  explicit JobClock(const fs::path& folder);

  void wind(Duration time) const;
  /// It runs on smoothly between two windings.
  double seconds();

 private:
  [[nodiscard]] double stored() const;

  Descriptor file_;
  double wound_to_ = -1;
  TimePoint wound_at_;
  double shown_ = 0;
};

}  // namespace dicemill
