#pragma once

#include <memory>
#include <span>

#include "kernels/portable/philox.h"
#include "kernels/round.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

/// A number in (0, 1) that looks random, and is always the same for an item.
inline double lot_of(std::uint64_t item) {
  const std::uint64_t mixed = (item + 1) * 0x9e3779b97f4a7c15U;
  return dm_open_unit((mixed ^ mixed >> 32U) * 0xd6e8feb86659fd93U);
}

/// The round that gives all values of one with a sieve. The twins follow all the other samples.
Round unsifted(Round round, std::size_t axes);

/// Adds to `kept` and `kept_values` what the sieve lets through of the items from `first` on.
/// `twins` is empty unless the sieve has twin boxes.
void sift(const Sieve& sieve, std::uint64_t first, std::span<const double> values,
          std::span<const double> twins, std::vector<std::uint64_t>& kept,
          std::vector<double>& kept_values);

/// A runner that applies its rounds' sieves to what `inner` computes.
std::unique_ptr<Runner> with_sieve(std::unique_ptr<Runner> inner, const Shape& shape);

}  // namespace dicemill
