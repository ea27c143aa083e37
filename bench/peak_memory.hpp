#pragma once

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "tests/support/farm.hpp"

namespace dicemill {

/// The number after `key` in one of a process's files in /proc; 0 if the process has ended.
inline double process_figure(pid_t process, const std::string& file, const std::string& key) {
  std::ifstream words("/proc/" + std::to_string(process) + "/" + file);
  double figure = 0;
  for (std::string word; words >> word;) {
    if (word == key && words >> figure) break;
  }
  return figure;
}

/// The most memory that any one of our living descendants has ever held, in MB.
inline double peak_megabytes() {
  double most = 0;
  for (const pid_t process : descendants(getpid())) {
    most = std::max(most, process_figure(process, "status", "VmHWM:") * 1024 / 1e6);
  }
  return most;
}

}  // namespace dicemill
