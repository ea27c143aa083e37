#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sampler/search/probes.hpp"

namespace dicemill {

/// Points that were kept from the search and from training, with the model's heights there. They
/// tell how much of each output lies where a proposal does not reach.
class ReferencePoints {
 public:
  /// One of those points. Heights and counts are logarithms, as in Looks.
  struct Witness {
    /// Each group was drawn from one distribution, and gives an estimate of its own.
    std::size_t group = 0;
    /// Of that distribution's density times its samples.
    double log_count = 0;
    /// For how many of those samples this one stands.
    double copies = 1;
  };

  explicit ReferencePoints(const Shape& shape) : outputs_(shape.outputs), points_{shape.axes} {}

  /// Begins a group. `spacing` has the distances between its samples as its widths.
  void add_group(Probe spacing) { spacings_.push_back(std::move(spacing)); }
  /// To the last group.
  void add(std::span<const double> point, std::span<const double> heights, double log_count,
           double copies);
  /// Adds a group with about `most` of one probe's samples, first those that are heavy in `by`.
  void add_probe(const Probe& probe, const Looks& looks, std::size_t index, std::size_t most,
                 const Looks& by);
  void add_probe(const Probe& probe, const Looks& looks, std::size_t index, std::size_t most) {
    add_probe(probe, looks, index, most, looks);
  }

  [[nodiscard]] std::size_t size() const { return reference_points_.size(); }
  [[nodiscard]] std::size_t groups() const { return spacings_.size(); }
  [[nodiscard]] std::size_t outputs() const { return outputs_; }
  [[nodiscard]] const Witness& operator[](std::size_t index) const {
    return reference_points_[index];
  }
  [[nodiscard]] const PointBlocks& points() const { return points_; }
  [[nodiscard]] double height(std::size_t index, std::size_t output) const {
    return heights_[index * outputs_ + output];
  }
  /// A small probe around one of them.
  [[nodiscard]] Probe around(std::size_t index) const;

 private:
  std::size_t outputs_;
  std::vector<Witness> reference_points_;
  PointBlocks points_;
  std::vector<double> heights_;
  std::vector<Probe> spacings_;
};

/// How well one proposal reaches the reference points.
class Reach {
 public:
  explicit Reach(std::size_t outputs) : sightings_(outputs) {}

  /// With the logarithm of the proposal's density at each.
  void add(const ReferencePoints& reference_points, std::span<const double> log_densities);
  void forget(std::size_t output) { sightings_[output].clear(); }

  /// How much of an output this many samples of the proposal have yet to meet, if their largest
  /// weighted value was `largest`: all that lies where they would have weighed far more.
  [[nodiscard]] double missed(std::size_t output, double largest, double samples) const;

 private:
  struct Sighting {
    /// The weighted value that it would have as one of the proposal's samples.
    double weight = 0;
    /// The part of the integral that it stands for, by its own group alone.
    double mass = 0;
    double copies = 1;
    std::size_t group = 0;
  };

  /// For each output, the heaviest first.
  std::vector<std::vector<Sighting>> sightings_;
  std::size_t groups_ = 0;
};

/// Widens an output's error by what `Reach::missed` gave.
void add_missed(Findings& findings, std::size_t output, double missed);

}  // namespace dicemill
