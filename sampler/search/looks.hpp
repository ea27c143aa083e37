#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "dicemill/model.hpp"
#include "kernels/portable/math.h"

namespace dicemill {

constexpr std::uint64_t most_looks = 1 << 20;
constexpr std::uint64_t fewest_looks = 256;

/// In operations. Making a uniform point and summing its outputs count too.
inline double work_in_a_sample(const Model& model, const SampleCost& cost) {
  double work = cost.operations + static_cast<double>(4 * model.outputs.size() +
                                                      32 * (model.axes() - model.bounds.size()));
  for (const Bounds& bounds : model.bounds) work += std::isinf(bounds.high - bounds.low) ? 40 : 8;
  return work;
}

/// How many uniform samples a model is worth looking at before a run may end: all of `most_looks`
/// if it is cheap. A dearer one gets fewer, but more work in all: at 10 ms a sample, some seconds.
inline std::uint64_t looks_for(const Model& model, const SampleCost& cost) {
  constexpr double cheap_work = 400;
  const double work = work_in_a_sample(model, cost);
  const double looks = most_looks * dm_pow(std::min(cheap_work / work, 1.0), 2.0 / 3);
  return std::bit_floor(std::max(static_cast<std::uint64_t>(looks), fewest_looks));
}

}  // namespace dicemill
