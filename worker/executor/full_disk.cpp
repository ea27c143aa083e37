#include "worker/executor/full_disk.hpp"

#include <cerrno>
#include <system_error>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

// A disk refuses writes a little before its last block is gone.
constexpr std::uint64_t least_scratch_room = 64U << 10U;
constexpr std::uint64_t least_room_for_drivers = 1U << 20U;

std::string full_disk_advice(const fs::path& folder) {
  return fmt::format(
      "the disk of {} has too little room; make room on it, or set the worker's XDG_CACHE_HOME to "
      "a folder on another",
      folder.string());
}

}  // namespace

std::optional<std::string> scratch_is_full() {
  static const fs::path scratch = [] {
    std::error_code none;
    return fs::temp_directory_path(none);
  }();
  if (free_room(scratch) >= least_scratch_room) return std::nullopt;
  return full_disk_advice(scratch);
}

std::string with_disk_advice(std::string reason) {
  const auto says = [&](const std::string& part) { return reason.find(part) != std::string::npos; };
  if (says("make room on")) return reason;
  try {
    const fs::path cache = cache_directory("scratch").parent_path();
    if (!says(std::generic_category().message(ENOSPC)) &&
        !says(std::generic_category().message(EDQUOT)) &&
        free_room(cache) >= least_room_for_drivers) {
      return reason;
    }
    reason.erase(reason.find_last_not_of('\n') + 1);
    return reason + "; " + full_disk_advice(cache);
  } catch (const Error& error) {
    return reason + "; " + error.what();
  }
}

}  // namespace dicemill
