#pragma once

#include <cstdint>
#include <vector>

#include "sampler/search/climbs.hpp"
#include "sampler/search/reference_points.hpp"

namespace dicemill {

/// Samples that are uniform in the unit cube. The devices send only those that matter, which
/// become reference points.
class UniformLooks {
 public:
  /// All three must outlive this.
  UniformLooks(Session& session, const Space& normal, ReferencePoints& reference_points);

  /// Takes fresh samples. The first call should take few, since all their values are sent.
  void look(std::uint64_t samples);
  /// Takes fresh samples twice, and returns those that slope away from the top: see `twin_step`.
  std::vector<Lead> find_slopes(std::uint64_t samples);

  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  /// The mean of an output's size.
  [[nodiscard]] double size(std::size_t output) const { return sizes_[output]; }
  /// What each sample is worth, for the outputs together: 1 if all weigh the same.
  [[nodiscard]] double efficiency() const { return efficiency_; }
  /// The model's values at the point that weighed most; empty if all were zero.
  [[nodiscard]] std::vector<double> top() const;
  /// The highest points of the outputs that are most peaked.
  [[nodiscard]] std::vector<Lead> highest() const;
  /// The heaviest points, in falling order, if so few count that all may lie far down the slopes of
  /// several peaks.
  [[nodiscard]] const std::vector<Lead>& heaviest() const { return heaviest_; }
  /// A place in the unit cube, with the spacing of these looks as its width.
  [[nodiscard]] Lead lead_at(const std::vector<double>& place, std::size_t output) const;

 private:
  /// Places are in the unit cube.
  struct Highest {
    double size = 0;
    std::vector<double> place;
  };

  [[nodiscard]] Round round_of(std::uint64_t samples) const;
  void take(const Round& round, const RoundResult& result, std::size_t most_witnesses);

  Session& session_;
  const Space& normal_;
  ReferencePoints& reference_points_;
  std::size_t outputs_;
  std::uint64_t samples_ = 0;
  std::vector<double> sizes_;
  double efficiency_ = 0;
  std::vector<Highest> highest_;
  std::vector<double> top_;
  std::vector<Lead> heaviest_;
};

}  // namespace dicemill
