#include "kernels/points.hpp"

#include <algorithm>

#include "kernels/round.hpp"
#include "kernels/sobol_table.hpp"
#include "kernels/wide.hpp"

namespace dicemill {
namespace {

dm_scramble scramble_of(std::uint64_t seed, std::uint64_t number, std::uint64_t axis) {
  const dm_block128 bits = dm_philox(seed, number, DM_FIRST_SCRAMBLE_BLOCK + 2 * axis);
  const dm_block128 more = dm_philox(seed, number, DM_FIRST_SCRAMBLE_BLOCK + 2 * axis + 1);
  const auto word = [](dm_u64 value) { return static_cast<dm_u32>(value); };
  return {.factors = {word(bits.low) | 1U, word(bits.high) | 1U},
          .shifts = {word(bits.low >> 32U), word(bits.high >> 32U)},
          .filler = word(more.low)};
}

}  // namespace

Mixture mixture_along(std::span<const dm_link> links) {
  Mixture mixture;
  for (const auto& [type, kind, low_wall, high_wall, stand_in, log_width, at] : links) {
    mixture.numbers.insert(
        mixture.numbers.end(),
        {static_cast<double>(type), static_cast<double>(kind), low_wall, high_wall, stand_in,
         log_width, at.origin, at.scale, at.least, at.most});
  }
  return mixture;
}

dm_mixture view_of(const Mixture& mixture, std::size_t axes) {
  return {mixture.numbers.empty() ? nullptr : mixture.numbers.data(),
          static_cast<int>(mixture.components), static_cast<int>(axes),
          static_cast<int>(mixture.band)};
}

void Planner::set_round(const Round& round) {
  const bool is_sobol = round.sequence == Sequence::sobol;
  const std::size_t last_table = round.has_variants ? 2 * axes_ : axes_;
  while (is_sobol && tables_.size() <= last_table) tables_.push_back(sobol_table(tables_.size()));
  scrambles_.resize(tables_.size());
  scrambled_for_.reset();
  round_ = &round;
  plan_ = {.seed = round.seed,
           .axes = static_cast<int>(axes_),
           .sobol = is_sobol ? tables_.data() : nullptr,
           .scrambles = scrambles_.data(),
           .map = round.map.lines.data(),
           .map_bins = static_cast<int>(round.map.bins),
           .mixture = view_of(round.mixture, axes_),
           .pinned_axes = static_cast<int>(placed_axes(round, axes_)),
           .excuses_failures = round.excuses_failures ? 1 : 0,
           .has_lattice = has_lattice(round) ? 1 : 0,
           .lattice_order = static_cast<int>(round.lattice.order)};
}

const dm_plan& Planner::plan_for(std::uint64_t address, std::uint64_t box) {
  // Two neighbouring scrambles are one for variants, so that these can differ in their draws.
  const std::uint64_t number = address >> 32U & ~std::uint64_t{round_->has_variants ? 1U : 0U};
  plan_.variant = round_->has_variants ? static_cast<int>(box) : DM_ALL_FIRST;
  if (plan_.sobol != nullptr && scrambled_for_ != number) {
    for (std::size_t axis = 0; axis < scrambles_.size(); ++axis) {
      scrambles_[axis] = scramble_of(plan_.seed, number, axis);
    }
    for (std::size_t axis = 0; axis < round_->lattice.generator.size(); ++axis)
      scrambles_[axis].factors[0] = round_->lattice.generator[axis];
    scrambled_for_ = number;
  }
  plan_.box = round_->boxes.empty() ? nullptr : &round_->boxes[box * box_size(*round_, axes_)];
  return plan_;
}

void Planner::make_block(std::uint64_t address, std::uint64_t box, double* points,
                         double* weights) {
  const dm_plan& plan = plan_for(address, box);
  run_wide([&] { dm_make_points(&plan, address, points, weights); });
}

PointBlocks points_of(const Round& round, std::size_t axes, const Strand& strand) {
  Planner planner(axes);
  planner.set_round(round);
  planner.skip_density();
  // The room that each block works in lies in the next ones, which then overwrite it.
  PointBlocks points{axes,
                     std::vector<double>(strand.samples * axes + DM_ROOM_FOR(axes) * DM_LANES),
                     std::vector<double>(strand.samples)};
  for (std::uint64_t first = 0; first < strand.samples; first += DM_LANES) {
    planner.make_block(strand.first_address + first, strand.box, &points.coordinates[first * axes],
                       &points.weights[first]);
  }
  points.coordinates.resize(strand.samples * axes);
  return points;
}

}  // namespace dicemill
