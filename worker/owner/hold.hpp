#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "common/base/os/files.hpp"

namespace dicemill {

/// The owner's own pause or drain of a machine. It is a file, so it outlasts workers and reboots,
/// and no message from a farm can lift it.
struct Hold {
  enum class Kind : std::uint8_t { pause, drain };
  Kind kind = Kind::pause;
  /// 0 for no end.
  std::time_t until = 0;

  /// " until 2026-03-01 14:30", or nothing.
  [[nodiscard]] std::string end_text() const;
};

/// For all users of a machine, if its administrator has made it.
inline constexpr const char* machine_hold_folder = "/var/lib/dicemill/owner";

/// The folder that the user `chose`, or else $DICEMILL_OWNER_DIR, or else both the machine's and
/// the user's own.
std::vector<fs::path> hold_folders(const std::optional<std::string>& chosen);

/// The hold in force at this time; a pause beats a drain.
std::optional<Hold> find_hold(const std::vector<fs::path>& folders, std::time_t now);

/// Replaces any hold in the first folder that may be written, or else in the last, which it
/// creates. Returns that folder.
fs::path place_hold(const std::vector<fs::path>& folders, const Hold& hold);

/// Throws an Error if one cannot be removed.
void lift_holds(const std::vector<fs::path>& folders);

}  // namespace dicemill
