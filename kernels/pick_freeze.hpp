#pragma once

#include <functional>
#include <memory>

#include "kernels/round.hpp"
#include "kernels/runner.hpp"

// The sums behind Sobol indices. Each address of a round with `sensitivity_units` stands for a
// group of items, one for each variant (portable/points.h), so that an item is still one call of
// the model.

namespace dicemill {

constexpr std::uint64_t calls_in_group(std::size_t axes) { return axes + 2; }

/// An output has a sum for its variance, and then for each axis one for the first-order index and
/// one for the total. These are a model's last slots.
constexpr std::size_t sums_for_indices(std::size_t axes) { return 1 + 2 * axes; }
std::size_t sensitivity_slots(const Round& round, std::size_t axes);

/// The round of variants that has just this item's call.
Round call_of_item(const Round& round, std::size_t axes, std::uint64_t item);

/// The reply for a range, given what replies to a whole round of variants.
Reply sum_for_indices(const Round& round, const Shape& shape, Range range,
                      const std::function<Reply(Round&)>& compute);

/// A runner that also takes rounds with `sensitivity_units`.
std::unique_ptr<Runner> with_pick_freeze(std::unique_ptr<Runner> inner, const Shape& shape);

}  // namespace dicemill
