#include "sampler/statistics/hints.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dicemill {
namespace {

constexpr std::size_t most_hint_points = 32, most_hints = 3;

std::vector<double> scores_of_sample(const Round& round, std::size_t sample, const Space& normal) {
  const Strand block{round.strands.front().first_address + sample / DM_LANES * DM_LANES, DM_LANES};
  PointBlocks points = points_of(round, normal.axes(), block);
  if (!has_links(round)) points = normal.from_cube(std::move(points));
  return point_of(normal.linked(std::move(points)), sample % DM_LANES);
}

double squared_distance(const std::vector<double>& one, const std::vector<double>& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0, std::plus(),
                            [](double a, double b) { return (a - b) * (a - b); });
}

}  // namespace

std::vector<Lead> hints_for(const QuantileGrid& grid, const std::vector<WeightedValue>& sorted,
                            const Round& round, const Space& normal) {
  std::vector<std::size_t> beyond;
  for (const WeightedValue& each : sorted) {
    if ((each.value - grid.centre()) * grid.scale() > 0) beyond.push_back(each.sample);
  }
  // In the order of their sequence, the first few are a fair choice.
  std::ranges::sort(beyond);
  beyond.resize(normal.axes() == 0 ? 0 : std::min(beyond.size(), most_hint_points));
  std::vector<std::vector<double>> points;
  points.reserve(beyond.size());
  for (const std::size_t sample : beyond) points.push_back(scores_of_sample(round, sample, normal));

  std::vector<Lead> leads;
  for (std::size_t i = 0; i < std::min(points.size(), most_hints) && points.size() > 2; ++i) {
    // Its nearer neighbours tell the region's width along each axis.
    std::vector<std::vector<double>> near = points;
    std::ranges::stable_sort(near, {},
                             [&](const auto& other) { return squared_distance(other, points[i]); });
    near.resize(std::max<std::size_t>(near.size() / 4, 3));
    Probe probe = Probe::whole(normal);
    probe.centre = points[i];
    for (std::size_t axis = 0; axis < normal.axes(); ++axis) {
      double furthest = 0;
      for (const auto& other : near)
        furthest = std::max(furthest, std::fabs(other[axis] - points[i][axis]));
      probe.widths[axis] = std::min(furthest, 1.0);
    }
    leads.push_back({std::move(probe), grid.column().target});
  }
  return leads;
}

}  // namespace dicemill
