#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dicemill/round.hpp"
#include "kernels/portable/cpu/block.h"

namespace dicemill {

/// A round in the form that devices take, with the tables that its sequence needs.
class Planner {
 public:
  explicit Planner(std::size_t axes) : axes_(axes) {}

  /// The round must outlive its use here.
  void set_round(const Round& round);
  /// Until the next round, a mixture's weights are only 1 or 0.
  void skip_density() { plan_.skips_density = 1; }

  /// For the samples of a strand in this box whose addresses have this one's high half. It stays
  /// good until the next call, and allocates nothing.
  const dm_plan& plan_for(std::uint64_t address, std::uint64_t box);

  /// The block that starts at this address, as [axis][lane]. `points` has DM_ROOM_FOR(axes) rows.
  void make_block(std::uint64_t address, std::uint64_t box, double* points, double* weights);

  [[nodiscard]] const std::vector<dm_sobol_axis>& sobol_tables() const { return tables_; }
  [[nodiscard]] const std::vector<dm_scramble>& scrambles() const { return scrambles_; }

 private:
  std::size_t axes_;
  const Round* round_ = nullptr;
  dm_plan plan_{};
  std::vector<dm_sobol_axis> tables_;
  std::vector<dm_scramble> scrambles_;
  std::optional<std::uint64_t> scrambled_for_;
};

/// A mixture with these links, and no components yet.
Mixture mixture_along(std::span<const dm_link> links);

dm_mixture view_of(const Mixture& mixture, std::size_t axes);

/// Points in blocks of DM_LANES, each block as [axis][lane].
struct PointBlocks {
  std::size_t axes = 0;
  std::vector<double> coordinates;
  /// What the proposal weights each by; 0 for a point that is lost.
  std::vector<double> weights;

  [[nodiscard]] const double* block(std::size_t first_sample) const {
    return &coordinates[first_sample * axes];
  }
  [[nodiscard]] std::size_t index_of(std::size_t sample, std::size_t axis) const {
    return (sample - sample % DM_LANES) * axes + axis * DM_LANES + sample % DM_LANES;
  }
  [[nodiscard]] double at(std::size_t sample, std::size_t axis) const {
    return coordinates[index_of(sample, axis)];
  }
};

/// Recomputes the points that every device chooses for a strand, which starts and ends with a
/// block. A mixture's weights are left at 1.
PointBlocks points_of(const Round& round, std::size_t axes, const Strand& strand);

}  // namespace dicemill
