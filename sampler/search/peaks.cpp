#include "sampler/search/peaks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include "kernels/wide.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/search/weights.hpp"

namespace dicemill {
namespace {

constexpr int most_fitting_steps = 40;
/// A fit ends once its mass has not doubled in this many steps.
constexpr int most_idle_steps = 5;

/// Correlations take the square of this to learn.
constexpr std::size_t most_sheared_axes = 24;

/// Whether each is about where the other is, and about as large.
bool are_alike(const Probe& one, const Probe& other) {
  const auto axes = static_cast<double>(one.space->steered_axes());
  for (std::size_t axis = 0; axis < one.centre.size(); ++axis) {
    const auto [narrow, wide] = std::minmax({one.widths[axis], other.widths[axis]});
    if (wide > 3 * narrow || std::fabs(one.centre[axis] - other.centre[axis]) > 1.5 * wide)
      return false;
  }
  const auto distance = [](const Probe& from, const Probe& to) {
    return from.half_squares(one_point(to.centre)).front();
  };
  return std::min(distance(one, other), distance(other, one)) < 1 + 0.1 * axes;
}

/// Weighted means of standard normal points, and of their products.
struct NormalMoments {
  std::vector<double> means;
  /// The lower half of a full square; or only its diagonal, if there are too many axes.
  std::vector<double> products;
};

NormalMoments moments_of(const PointBlocks& normals, const std::vector<double>& shares,
                         std::size_t axes, bool is_full) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  NormalMoments moments{std::vector<double>(axes),
                        std::vector<double>(is_full ? axes * axes : axes)};
  std::vector<double> point(axes);
  run_wide([&] {
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (shares[i] < 1e-6) continue;
      for (std::size_t row = 0; row < axes; ++row) {
        point[row] = normals.at(i, row);
        const double weighted = shares[i] / total * point[row];
        moments.means[row] += weighted;
        if (!is_full) moments.products[row] += weighted * point[row];
        for (std::size_t column = 0; is_full && column <= row; ++column) {
          moments.products[row * axes + column] += weighted * point[column];
        }
      }
    }
  });
  return moments;
}

/// Keeps the correlations that stand out from the noise of this many samples, and returns the
/// Cholesky factor of the result. Empty if none does.
std::vector<double> sure_correlations(const std::vector<double>& products, std::size_t axes,
                                      double worth) {
  std::vector<double> factor(axes * axes);
  double squares = 0;
  for (std::size_t row = 0; row < axes; ++row) {
    for (std::size_t column = 0; column < row; ++column) {
      double& entry = factor[row * axes + column];
      entry = products[row * axes + column] /
              std::sqrt(products[row * axes + row] * products[column * axes + column]);
      squares += entry * entry;
    }
  }
  const double pairs = static_cast<double>(axes * (axes - 1)) / 2;
  const double noise = (pairs + 2 * std::sqrt(2 * pairs)) / worth;
  if (!(squares > noise)) return {};
  const double kept = std::min(1 - pairs / worth / squares, 0.97);
  for (std::size_t row = 0; row < axes; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      double rest = column == row ? 1 : kept * factor[row * axes + column];
      for (std::size_t k = 0; k < column; ++k)
        rest -= factor[row * axes + k] * factor[column * axes + k];
      factor[row * axes + column] =
          column == row ? std::sqrt(rest) : rest / factor[column * axes + column];
    }
  }
  return factor;
}

/// Moves a probe by these steps, and stretches and shears it, all in its own standard units.
void deform(Probe& probe, const std::vector<double>& steps, const std::vector<double>& growths,
            const std::vector<double>& shear) {
  const std::size_t axes = steps.size();
  if (probe.shape.empty() && shear.empty()) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      probe.centre[axis] += steps[axis] * probe.widths[axis];
      probe.widths[axis] *= growths[axis];
    }
    return;
  }
  const Probe before = probe;
  probe.shape.assign(axes * axes, 0);
  for (std::size_t row = 0; row < axes; ++row) {
    const std::span own = std::span(probe.shape).subspan(row * axes, row + 1);
    for (std::size_t k = 0; k <= row; ++k) {
      probe.centre[row] += before.factor(row, k) * steps[k];
      for (std::size_t column = shear.empty() ? k : 0; column <= k; ++column) {
        own[column] +=
            before.factor(row, k) * growths[k] * (shear.empty() ? 1 : shear[k * axes + column]);
      }
    }
    probe.widths[row] = length_of(own);
    for (double& entry : own) entry /= probe.widths[row];
  }
}

/// The same probe, but standard along the axes that are not steered.
Probe steered_part(Probe probe) {
  for (std::size_t axis = probe.space->steered_axes(); axis < probe.centre.size(); ++axis) {
    probe.centre[axis] = 0;
    probe.widths[axis] = 1;
  }
  return probe;
}

class Fit {
 public:
  explicit Fit(const Lead& lead)
      : peak_{steered_part(lead.probe), lead.output}, next_(peak_.probe) {}

  [[nodiscard]] const Peak& peak() const { return peak_; }
  [[nodiscard]] const Probe& next() const { return next_; }

  /// Takes the looks of the next probe, and returns whether it goes on.
  bool step(const Looks& looks, std::size_t index) {
    const std::size_t first = index * looks.each;
    std::vector<double> weights(looks.each);
    for (std::size_t i = 0; i < looks.each; ++i)
      weights[i] = looks.log_weight(first + i, peak_.output);
    std::vector<double> ranked = weights;
    std::sort(ranked.begin(), ranked.end(), std::greater());
    const std::size_t elite = looks.each / 8;
    const auto hits = static_cast<std::size_t>(
        std::find(ranked.begin(), ranked.end(), log_of_zero) - ranked.begin());
    if (hits < elite / 2) return close_in(looks, first, hits);

    std::vector<double> shares = exponentials(weights, ranked.front());
    const double log_mass =
        ranked.front() + dm_log(std::accumulate(shares.begin(), shares.end(), 0.0) /
                                static_cast<double>(looks.each));
    const bool is_even = effective_count(shares) >= 2 * static_cast<double>(elite);
    // A few heavy samples would pull it onto themselves, so the best eighth count alike.
    if (!is_even) shares = exponentials(weights, ranked[std::min(elite, hits) - 1]);
    peak_.probe = next_;
    peak_.log_mass = log_mass;
    const bool has_moved = move(looks.normals, shares);
    idle_steps_ = log_mass > most_mass_ + 0.7 ? 0 : idle_steps_ + 1;
    most_mass_ = std::max(most_mass_, log_mass);
    calm_steps_ = has_moved || !is_even ? 0 : calm_steps_ + 1;
    return calm_steps_ < 2 && idle_steps_ < most_idle_steps && next_.is_precise();
  }

 private:
  /// Relative to `top`, and no more than 1.
  static std::vector<double> exponentials(std::vector<double> logarithms, double top) {
    run_wide([&] {
      for (double& each : logarithms) {
        each = each - top > -100 ? dm_exp(dm_clamp(each - top, -100, 0)) : 0;
      }
    });
    return logarithms;
  }

  /// Nearly all samples were zero: the probe is far wider than what it is after.
  bool close_in(const Looks& looks, std::size_t first, std::size_t hits) {
    for (std::size_t i = first; i < first + looks.each; ++i) {
      if (looks.height(i, peak_.output) <= highest_) continue;
      highest_ = looks.height(i, peak_.output);
      next_.centre = point_of(looks.linked, i);
    }
    const double share = (static_cast<double>(hits) + 0.5) * 4 / static_cast<double>(looks.each);
    const double factor =
        std::min(dm_pow(share, 1 / static_cast<double>(next_.space->steered_axes())), 0.7);
    for (double& width : next_.widths) width *= factor;
    next_ = steered_part(std::move(next_));
    return ++idle_steps_ < most_idle_steps && next_.is_precise();
  }

  /// Returns whether it changed by more than chance would.
  bool move(const PointBlocks& normals, const std::vector<double>& shares) {
    const std::size_t axes = next_.space->steered_axes();
    const bool is_full = normals.axes <= most_sheared_axes;
    // Measured from the old centre, so that a probe on a slope grows and gains speed.
    const NormalMoments moments = moments_of(normals, shares, axes, is_full);
    const double worth = effective_count(shares);
    const double prior = static_cast<double>(axes) / 4;
    std::vector<double> growths(axes);
    double change = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const double square = moments.products[is_full ? axis * (axes + 1) : axis];
      const double growth = std::sqrt((worth * square + prior) / (worth + prior));
      // The samples of a probe that is too narrow cannot show by how much.
      growths[axis] = growth > 1.25 ? growth * growth / 1.25 : growth;
      change += moments.means[axis] * moments.means[axis] + 2 * (growth - 1) * (growth - 1);
    }
    const auto shear =
        is_full ? sure_correlations(moments.products, axes, worth) : std::vector<double>{};
    deform(next_, moments.means, growths, shear);
    return change > 0.03 + 2 * static_cast<double>(axes) / worth || !shear.empty();
  }

  Peak peak_;
  Probe next_;
  double most_mass_ = log_of_zero;
  double highest_ = log_of_zero;
  int idle_steps_ = 0;
  int calm_steps_ = 0;
};

std::vector<Peak> fit_in_one_space(Prober& prober, const std::vector<Lead>& leads,
                                   const std::vector<Peak>& known,
                                   ReferencePoints& reference_points,
                                   const std::function<void(Looks&)>& discount) {
  const Space& space = *leads.front().probe.space;
  std::vector<Peak> rivals;
  rivals.reserve(known.size());
  for (const Peak& peak : known) rivals.push_back({peak.probe.in(space), peak.output});
  const auto is_known = [&](const Peak& peak) {
    return std::any_of(rivals.begin(), rivals.end(), [&](const Peak& rival) {
      return rival.output == peak.output && are_alike(rival.probe, peak.probe);
    });
  };

  std::vector<Fit> going(leads.begin(), leads.end());
  std::vector<Peak> found;
  const std::size_t each = prober.fitting(
      std::clamp<std::size_t>(std::bit_ceil(24 * space.axes()), 128, 512), leads.size());
  if (each < 64 || !prober.can_afford(each * going.size())) return {};
  for (int step = 1; !going.empty(); ++step) {
    std::vector<Probe> probes;
    probes.reserve(going.size());
    for (const Fit& fit : going) probes.push_back(fit.next());
    const Looks looks = prober.look(probes, each);
    std::optional<Looks> discounted;
    if (discount) discount(discounted.emplace(looks));
    const Looks& fitted = discounted ? *discounted : looks;
    const bool is_last = step == most_fitting_steps || !prober.can_afford(each * going.size());
    std::vector<Fit> next;
    for (std::size_t i = 0; i < going.size(); ++i) {
      Fit& fit = going[i];
      const bool goes_on = fit.step(fitted, i) && !is_last;
      const Peak& peak = fit.peak();
      const auto is_twin = [&](const Fit& other) {
        return other.peak().output == peak.output && are_alike(other.next(), fit.next());
      };
      reference_points.add_probe(probes[i], looks, i, goes_on ? 2 : 16, fitted);
      if (is_known(peak) || std::any_of(next.begin(), next.end(), is_twin)) continue;
      if (goes_on) {
        next.push_back(std::move(fit));
      } else if (peak.log_mass > log_of_zero) {
        rivals.push_back(peak);
        found.push_back(peak);
      }
    }
    going = std::move(next);
  }
  return found;
}

}  // namespace

std::vector<Peak> fit_peaks(Prober& prober, const std::vector<Lead>& leads,
                            const std::vector<Peak>& known, ReferencePoints& reference_points,
                            const std::function<void(Looks&)>& discount) {
  std::vector<Peak> found;
  for (std::vector<Lead> rest = leads; !rest.empty();) {
    const Space* space = rest.front().probe.space;
    const auto end = std::stable_partition(
        rest.begin(), rest.end(), [&](const Lead& lead) { return lead.probe.space == space; });
    const std::vector<Peak> more =
        fit_in_one_space(prober, {rest.begin(), end}, known, reference_points, discount);
    found.insert(found.end(), more.begin(), more.end());
    rest.erase(rest.begin(), end);
  }
  std::stable_sort(found.begin(), found.end(), [](const Peak& left, const Peak& right) {
    return left.log_mass > right.log_mass;
  });
  return found;
}

}  // namespace dicemill
