#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/points.hpp"
#include "sampler/methods/regions/visit.hpp"

namespace dicemill::regions {

/// Of the samples, this share goes by volume alone.
constexpr double defensive_share = 0.15;

/// Boxes that fill the unit cube, and what the rounds so far say of where to sample and to split.
class Partition {
 public:
  /// Each sample is the mean of `depth` points: more than 1 for a program's calls.
  Partition(const Shape& shape, double depth);

  /// What a round needs to visit every box.
  [[nodiscard]] std::uint64_t fewest_samples() const { return 4 * boxes_.size(); }

  /// Splits the boxes that can afford it, and shares out a round of at most this many samples and
  /// calls: a visit for every box.
  std::vector<Visit> plan(std::uint64_t samples, std::uint64_t calls);

  /// Splits the neediest boxes, as far as a round of this many calls could afford, and returns a
  /// visit for each new half; none once there is nothing left to split.
  std::vector<Visit> explore(std::uint64_t calls);

  /// Appends each call's box, as a Round has them.
  void add_halves(const Visit& visit, std::vector<double>& boxes) const;

  /// Takes in a reading for each output.
  void learn(const Visit& visit, std::span<const Reading> readings);

  /// The logarithm of the last round's density, at points of the unit cube.
  [[nodiscard]] std::vector<double> log_densities(const PointBlocks& points) const;

 private:
  /// One axis of a box, and how much its halves have differed.
  struct Side {
    double start = 0;
    double width = 1;
    /// The sum of the probes' squared steps in units of their noise, less what noise alone gives.
    double excess = 0;
    double probes = 0;
    double samples = 0;

    /// The share of the box's variance that a split here removes, if that is beyond doubt.
    [[nodiscard]] double gain() const;
  };

  struct Box {
    std::vector<Side> sides;
    double volume = 1;
    /// Of one sample, for each output.
    std::vector<Quad> variances;
    /// How many samples those count for.
    double evidence = 0;
    std::uint64_t last_samples = 0;
    std::size_t next_probe = 0;

    [[nodiscard]] bool touches(const Box& other) const;
  };

  /// Each box's share of the next round.
  std::vector<double> shares();
  [[nodiscard]] std::vector<double> with_neighbours(const std::vector<double>& needs) const;
  /// Returns the indices of the halves.
  std::vector<std::size_t> refine(std::vector<double>& shares, std::uint64_t replicates,
                                  std::size_t most_boxes, double least_share);
  [[nodiscard]] std::size_t best_axis(const Box& box) const;
  void split(std::size_t index, std::size_t axis);

  double depth_;
  std::vector<Box> boxes_;
  /// For each output, the sum of the boxes' volumes times their standard deviations.
  std::vector<Quad> total_spreads_;
  /// For each axis, whether any box's halves have differed along it.
  std::vector<bool> matters_;
};

}  // namespace dicemill::regions
