#include "common/base/log.hpp"

#include <array>
#include <cstdio>
#include <ctime>

#include "common/base/text.hpp"

namespace dicemill {

void log_to_stderr(const std::string& line) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%F %T", localtime_r(&now, &local));
  std::fprintf(stderr, "%s %s\n", stamp.data(), printable(line).c_str());
}

}  // namespace dicemill
