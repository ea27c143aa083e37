#pragma once

#include <memory>
#include <span>

#include "kernels/round.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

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
