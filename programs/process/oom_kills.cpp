#include "programs/process/oom_kills.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace dicemill {

std::uint64_t count_oom_kills(Duration age) {
  static const int file = open("/proc/vmstat", O_RDONLY | O_CLOEXEC);
  static std::mutex mutex;
  static TimePoint read_at = TimePoint::min();
  static std::uint64_t count = 0;

  const std::lock_guard lock(mutex);
  const TimePoint now = Clock::now();
  if (read_at > now - age) return count;
  read_at = now;
  std::array<char, 16384> text{};
  std::size_t size = 0;
  for (ssize_t more = 1; more > 0; size += more > 0 ? static_cast<std::size_t>(more) : 0) {
    more = pread(file, text.data() + size, text.size() - 1 - size, static_cast<off_t>(size));
  }
  constexpr const char* key = "\noom_kill ";
  if (const char* line = std::strstr(text.data(), key)) {
    count = std::strtoull(line + std::strlen(key), nullptr, 10);
  }
  return count;
}

}  // namespace dicemill
