#pragma once

#include <functional>
#include <string>

namespace dicemill {

/// Where a long-lived process says what happens to it, a line at a time.
using Log = std::function<void(const std::string&)>;

/// Writes to standard error, after the time of day. Users' text in the line stays text.
void log_to_stderr(const std::string& line);

inline void log_nothing(const std::string& /*line*/) {}

}  // namespace dicemill
