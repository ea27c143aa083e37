#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/round.hpp"
#include "programs/moments.hpp"
#include "programs/sign_test.hpp"

// The batches and results of a model that is a user's program: a Round and a Reply, each with what
// the checks on that program need.

namespace dicemill {

/// The variants of a serving program are compared at this many uniform points, which any round has
/// in common with any other, and at as many from the round's proposal, which lie where it matters.
inline constexpr std::uint64_t probe_points = 32;

/// What is asked of a program beside its round.
struct ProbeRequest {
  /// For one that serves: how many points to probe for each item.
  double share = 0;
  /// For one that is called: a seed for each item, which makes the whole round a probe. A call that
  /// fails then gives NaN.
  std::vector<std::uint32_t> seeds;
};

/// Each output's weighted values, by the index of the place that they come from.
using MomentsByPlace = std::map<std::uint64_t, std::vector<Moments>>;

/// What a range tells of the program that computed it. One that is called gives only its variant.
struct ProbeReport {
  std::size_t variant = 0;
  std::uint64_t probed = 0;
  /// Whether two batches share their random numbers, and whether two starts of the program do.
  SignTest batches;
  SignTest starts;
  /// Only if there are variants to compare: the range's own values by box, and others by reference
  /// point.
  MomentsByPlace in_boxes;
  MomentsByPlace at_uniform_points;
  MomentsByPlace at_proposed_points;
  /// Not empty if the program said that it failed at a point, which ends the run.
  std::string failure = {};
};

struct ProgramBatch {
  Round round;
  ProbeRequest probe;
};

struct ProgramResult {
  /// An encoded Reply.
  std::string reply;
  ProbeReport report;
};

std::string encode(const Round& round, const ProbeRequest& probe);
std::string encode(const Reply& reply, const ProbeReport& report);

// These throw an Error if the bytes are malformed.
ProgramBatch decode_program_batch(std::string_view bytes, const Shape& shape);
ProgramResult decode_program_result(std::string_view bytes);

}  // namespace dicemill
