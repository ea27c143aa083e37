#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace dicemill::lanes {

/// A model's code for many samples at once.
struct Lap {
  /// LLVM's IR for dm_lap and dm_lap_layout of portable/lanes/lanes.h.
  std::string code;
  /// The functions of a row that it calls, such as "log", with the number of their arguments.
  std::map<std::string, std::size_t> functions;
  /// Lines of the flat source that read or write memory one lane at a time.
  std::set<int> scattered_lines;
  /// Samples take different numbers of trips round some loop.
  bool has_uneven_loops = false;
};

/// From the IR of one sample, for a level such as "x86-64-v3". Throws an Obstacle.
Lap make_lap(std::string_view sample_ir, std::string_view cpu_level);

}  // namespace dicemill::lanes
