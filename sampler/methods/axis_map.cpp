#include "sampler/methods/axis_map.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace dicemill {
namespace {

using Values = std::vector<double>;

/// A bin is at most about e^0.3 = 1.35 times as wide as its neighbour. A sharper step would leave
/// a sliver of a discontinuous model in a wide bin, whose rare heavy samples no error bar foresees.
constexpr double steepest_widening = 0.3;
/// One refinement takes at most this much of a bin's samples away: it may only have been unlucky.
constexpr double least_demand = 0.05;
/// Leaves a bin near 1 some distinct doubles.
constexpr double narrowest = 0x1p-44;

/// Averages each value with those `reach` to either side, mirrored at the ends.
Values blurred(const Values& values, std::size_t reach) {
  const std::size_t bins = values.size();
  Values result(bins);
  for (std::size_t i = 0; i < bins; ++i) {
    const std::size_t left = i >= reach ? i - reach : reach - 1 - i;
    const std::size_t right = i + reach < bins ? i + reach : 2 * bins - 1 - i - reach;
    result[i] = (values[left] + values[right]) / 4 + values[i] / 2;
  }
  return result;
}

/// Splits the values into bands from fine to coarse, which add up to their distance from the mean.
std::vector<Values> bands_of(Values values) {
  const std::size_t bins = values.size();
  std::vector<Values> bands;
  for (std::size_t reach = 1; reach <= bins; reach *= 2) {
    Values coarser = blurred(values, reach);
    if (reach >= bins / 2) {
      coarser.assign(
          bins, std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(bins));
      reach = bins;
    }
    for (std::size_t i = 0; i < bins; ++i) values[i] -= coarser[i];
    bands.push_back(std::move(values));
    values = std::move(coarser);
  }
  return bands;
}

double energy_of(const Values& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// The energy that noise of unit variance leaves in each band: that of a spike at every place. Two
/// places stand for all.
Values energies_of_noise(std::size_t bins) {
  Values energies;
  for (const std::size_t at : {bins / 8, bins * 3 / 8}) {
    Values spike(bins);
    spike[at] = 1;
    const auto bands = bands_of(spike);
    energies.resize(bands.size());
    for (std::size_t band = 0; band < bands.size(); ++band) {
      energies[band] += energy_of(bands[band]) * static_cast<double>(bins) / 2;
    }
  }
  return energies;
}

/// Keeps of each band the part that noise does not explain. Empty if that is nothing.
Values denoised(const Values& demand, double noise, std::size_t axes) {
  // Among many axes chance alone makes some stand out, and each one that follows it adds variance.
  const auto doublings = static_cast<double>(std::bit_width((axes - 1) / 16));
  const std::size_t bins = demand.size();
  Values result;
  const auto bands = bands_of(demand);
  const Values noise_energies = energies_of_noise(bins);
  for (std::size_t band = 0; band < bands.size(); ++band) {
    // A coarse band has few independent values, so chance moves its energy further.
    const double freedom = static_cast<double>(bins >> band) / 2;
    const double by_chance = noise * noise_energies[band];
    const double energy = energy_of(bands[band]);
    const double margin = (5 + doublings / 2) / std::sqrt(freedom) + doublings / freedom;
    if (energy <= by_chance * (1 + margin) || energy < 1e-12) continue;
    result.resize(bins, 1);
    for (std::size_t i = 0; i < bins; ++i) result[i] += (1 - by_chance / energy) * bands[band][i];
  }
  return result;
}

/// Places along (0, 1), and how many new bins lie before each.
struct Ruler {
  Values places = {0};
  Values counts = {0};
};

/// Lays out bins that are as wide as `widths` allows within each old bin, and that widen slowly.
Ruler lay_out(const Values& edges, const Values& widths) {
  const std::size_t bins = widths.size();
  // Bins that narrow towards a wall may be closing in on a singularity. A bin is even inside, so
  // the last one would carry the error alone unless it is made to hold far less than the others.
  const auto at_wall = [](double width, double further_in) {
    return width < 0.8 * further_in ? std::max(width / 16, narrowest) : width;
  };
  Values at_edges(bins + 1, at_wall(widths.front(), widths[3]));
  for (std::size_t i = 0; i < bins; ++i) {
    const double grown = at_edges[i] + steepest_widening * (edges[i + 1] - edges[i]);
    at_edges[i + 1] = std::min({widths[i], widths[std::min(i + 1, bins - 1)], grown});
  }
  at_edges.back() = std::min(at_edges.back(), at_wall(widths.back(), widths[bins - 4]));
  for (std::size_t i = bins; i-- > 0;) {
    at_edges[i] =
        std::min(at_edges[i], at_edges[i + 1] + steepest_widening * (edges[i + 1] - edges[i]));
  }
  Ruler ruler;
  for (std::size_t i = 0; i < bins; ++i) {
    const auto width_at = [&](double place) {
      return std::min({widths[i], at_edges[i] + steepest_widening * (place - edges[i]),
                       at_edges[i + 1] + steepest_widening * (edges[i + 1] - place)});
    };
    for (double place = edges[i]; place < edges[i + 1];) {
      const double next = std::min(place + width_at(place) / 2, edges[i + 1]);
      ruler.counts.push_back(ruler.counts.back() + (next - place) / width_at((place + next) / 2));
      ruler.places.push_back(next);
      place = next;
    }
  }
  return ruler;
}

}  // namespace

AxisMap::AxisMap(std::size_t bins) : edges_(bins + 1) {
  for (std::size_t i = 0; i <= bins; ++i)
    edges_[i] = static_cast<double>(i) / static_cast<double>(bins);
}

void AxisMap::refine(const Values& demand, double noise, double uniform_share, std::size_t axes) {
  Values widths = denoised(demand, noise, axes);
  if (widths.empty()) return;
  is_uniform_ = false;
  const std::size_t bins = widths.size();
  const auto all = static_cast<double>(bins);
  for (std::size_t i = 0; i < bins; ++i) {
    const double wanted = (edges_[i + 1] - edges_[i]) / std::max(widths[i], least_demand);
    widths[i] = std::clamp(wanted, narrowest, 1 / (uniform_share * all));
  }

  // Slow widening takes extra bins, which all the others must make room for.
  Ruler ruler;
  for (int pass = 0; pass < 3; ++pass) {
    ruler = lay_out(edges_, widths);
    for (double& width : widths) width = std::max(width * ruler.counts.back() / all, narrowest);
  }
  std::size_t step = 0;
  for (std::size_t i = 1; i < bins; ++i) {
    const double count = ruler.counts.back() * static_cast<double>(i) / all;
    while (ruler.counts[step + 1] < count) ++step;
    const double part =
        (count - ruler.counts[step]) / (ruler.counts[step + 1] - ruler.counts[step]);
    edges_[i] = ruler.places[step] + part * (ruler.places[step + 1] - ruler.places[step]);
  }
}

}  // namespace dicemill
