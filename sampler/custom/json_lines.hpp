#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dicemill/boxes.hpp"

// The lines that pass between a run and its sampler program, as docs/guide/samplers.md describes
// them.

namespace dicemill {

/// What one of the program's lines asks for.
struct Proposal {
  std::vector<Box> boxes;
  std::vector<Point> points;
  /// Its estimate so far or, if it is the last line, its result.
  std::optional<Findings> findings;
  bool is_last = false;
};

std::string job_line(const Session& session);

std::string results_line(const Model& model, const std::vector<Outputs>& results,
                         std::uint64_t samples_left);

/// Throws a BadRequest that says what is wrong with the line.
Proposal parse_proposal(std::string_view line);

}  // namespace dicemill
