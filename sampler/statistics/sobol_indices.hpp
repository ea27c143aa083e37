#pragma once

#include <cstdint>
#include <vector>

#include "dicemill/sampler.hpp"
#include "sampler/statistics/pilot.hpp"

namespace dicemill {

/// One output's indices, for each axis.
struct Indices {
  /// As these samples see it, in the square of the output's unit.
  OutputEstimate variance;
  /// Empty while no sample has shown any variance.
  std::vector<OutputEstimate> first_order, total;
};

/// Measures Sobol indices on groups of plain Sobol points (kernels/pick_freeze.hpp), in replicates
/// that double in length.
class SobolIndices {
 public:
  /// `units` are as a Round has them. The pilot gives each output a polynomial, whose indices are
  /// known, so that the groups need to measure only what it lacks.
  SobolIndices(Session& session, std::vector<double> units, const Pilot& pilot);

  /// Draws more samples, or returns false if the budget allows none.
  bool extend(const std::vector<double>& constants);

  [[nodiscard]] std::uint64_t calls() const { return calls_; }
  [[nodiscard]] Indices of(std::size_t output) const;

 private:
  struct Replicate {
    std::uint64_t first_address = 0;
    std::uint64_t groups = 0;
    std::vector<double> sums;
  };

  Session& session_;
  Round round_;
  std::vector<Replicate> replicates_;
  /// The mean of each sum for the polynomials.
  std::vector<double> known_;
  /// The replicate that grows next.
  std::size_t next_ = 0;
  std::uint64_t calls_ = 0;
};

}  // namespace dicemill
