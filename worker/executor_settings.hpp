#pragma once

#include <string>
#include <vector>

#include "base/process.hpp"
#include "worker/confinement.hpp"

namespace dicemill {

/// All that a worker tells an executor when it starts one.
struct ExecutorSettings {
  std::string device = "cpu";
  unsigned threads = 1;
  /// Whether the user chose `threads`, which then beats what the environment tells a driver.
  bool threads_chosen = false;
  bool idle_priority = false;
  Confinement confinement;
};

/// `program` is `dicemill`.
Command executor_command(const fs::path& program, const ExecutorSettings& settings);

}  // namespace dicemill
