#pragma once

#include "api/map/spool.hpp"
#include "programs/map_format.hpp"

namespace dicemill {

/// All that it takes to write a line out and to log it, so that a later process can.
struct FinishedLine {
  std::uint64_t number = 0;
  std::vector<std::string> arguments;
  /// What it may have collected.
  std::vector<std::string> globs;
  /// Those of earlier runs included.
  std::uint64_t tries = 0;
  std::string worker;
  MapOutput output;

  [[nodiscard]] std::string describe_failure() const;

  /// `is_next` to be written out.
  void store(Spool& spool, bool is_next) const;
  static std::optional<FinishedLine> load(Spool& spool, std::uint64_t number);
  /// With the mark of how far it was written.
  static void erase(Spool& spool, std::uint64_t number);
};

}  // namespace dicemill
