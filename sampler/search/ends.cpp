#include "sampler/search/ends.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "kernels/inputs/input_map.hpp"
#include "kernels/wide.hpp"
#include "sampler/search/slope.hpp"

namespace dicemill {
namespace {

// A rung's depth is the number of e-folds by which the tail beyond it is shorter than the axis.
constexpr double rung_step = 4;
/// About 1e-75: a fourth power still does not overflow.
constexpr double deepest_rung = 172;
double place_at(double depth) { return -dm_normal_quantile(dm_exp(-depth)); }

/// The value at an end, which may be infinite.
double bound_at(const dm_link& link, double sign) {
  const dm_axis& axis = link.axis;
  const int kind = link.kind;
  if (kind == DM_HALF_LINE) return sign < 0 ? axis.origin : axis.scale * HUGE_VAL;
  if (kind == DM_WHOLE_LINE || kind == DM_NORMAL) return sign * HUGE_VAL;
  if (kind == DM_LOGNORMAL || kind == DM_EXPONENTIAL) return sign < 0 ? 0 : HUGE_VAL;
  return sign < 0 ? axis.origin : axis.origin + axis.scale;
}

Ladder ladder_to(const Space& space, std::vector<Side> sides) {
  double limit = 690;
  for (const auto [axis, sign] : sides) {
    const dm_link& link = space.link(axis);
    const double bound = std::fabs(bound_at(link, sign));
    if (std::isinf(bound) && dm_is_infinite_axis(link.kind) != 0) {
      limit = std::min(limit, furthest_infinite_tail * furthest_infinite_tail / 2);
    } else if (bound > 0 && std::isfinite(bound)) {
      limit = std::min(limit, link.log_width - dm_log(bound * 0x1p-53));
    }
  }
  return {std::move(sides), limit};
}

std::vector<Ladder> all_ladders(const Model& model, const Probe& base) {
  const Space& space = *base.space;
  std::vector<Ladder> ladders;
  for (const double sign : {-1.0, 1.0}) {
    std::vector<Side> corner;
    std::vector<Side> infinity;
    for (std::size_t axis = 0; axis < space.steered_axes(); ++axis) {
      ladders.push_back(ladder_to(space, {{axis, sign}}));
      if (axis >= model.bounds.size()) continue;
      const int kind = space.link(axis).kind;
      if (dm_is_infinite_axis(kind) != 0)
        infinity.push_back({axis, kind == DM_HALF_LINE ? 1 : sign});
      if (std::isfinite(bound_at(space.link(axis), sign))) corner.push_back({axis, sign});
    }
    if (corner.size() > 1) ladders.push_back(ladder_to(space, corner));
    if (infinity.size() > 1) ladders.push_back(ladder_to(space, infinity));
  }
  std::vector<Side> leaning;
  for (std::size_t axis = 0; axis < space.steered_axes(); ++axis) {
    if (std::fabs(base.centre[axis]) > 2)
      leaning.push_back({axis, base.centre[axis] < 0 ? -1.0 : 1.0});
  }
  if (leaning.size() > 1) ladders.push_back(ladder_to(space, leaning));
  // If an axis and a corner both diverge, the axis is the one to name.
  std::stable_partition(ladders.begin(), ladders.end(),
                        [](const Ladder& ladder) { return ladder.sides.size() == 1; });
  return ladders;
}

class Ends {
 public:
  Ends(Prober& prober, const Model& model, const Probe& base, bool timid,
       ReferencePoints& reference_points)
      : prober_(prober),
        model_(model),
        base_(base),
        space_(*base.space),
        timid_(timid),
        outputs_(prober.shape().outputs),
        reference_points_(reference_points),
        ladders_(all_ladders(model, base)),
        report_{std::vector<EndVerdict>(outputs_)} {}

  EndReport run(std::uint64_t samples, std::span<const double> log_sizes) {
    if (!plan_first_rungs(samples)) return std::move(report_);
    for (bool is_first = true; climb_planned(is_first); is_first = false) {
      for (Ladder& ladder : ladders_) plan_more_rungs(ladder);
    }
    for (const Ladder& ladder : ladders_) {
      for (std::size_t output = 0; output < outputs_; ++output) {
        judge(ladder, output, log_sizes[output]);
      }
      find_edge(ladder, log_sizes);
    }
    return std::move(report_);
  }

 private:
  /// A rung needs room for its own width.
  [[nodiscard]] bool fits(const Ladder& ladder, double depth) const {
    // A logarithm does not overflow, and its mass may well lie further out along an input.
    const bool has_room =
        !model_.log_outputs.empty() && ladder.sides.front().axis >= model_.bounds.size();
    return depth <= ladder.limit - 2 * rung_step && (depth <= deepest_rung || has_room);
  }

  bool plan_first_rungs(std::uint64_t samples) {
    std::vector<double> depths = {4, 8, 12, 16, 20, 24, 28, 48, 52};
    const auto each = [&] {
      const std::size_t probes = ladders_.size() * depths.size();
      return prober_.fitting(std::min<std::uint64_t>(samples / probes, 64), probes);
    };
    if (timid_) depths = {4, 8, 12};
    if (each() < 16)
      depths = timid_ ? std::vector<double>{8, 12} : std::vector<double>{8, 12, 24, 28};
    if (each() < 4) depths = {8, 12};
    each_ = each();
    for (Ladder& ladder : ladders_) {
      std::copy_if(depths.begin(), depths.end(), std::back_inserter(ladder.planned),
                   [&](double depth) { return fits(ladder, depth); });
    }
    return each_ > 0;
  }

  void plan_more_rungs(Ladder& ladder) const {
    if (ladder.planned.empty()) return;
    ladder.planned.clear();
    bool is_open = false;
    for (std::size_t output = 0; output < outputs_ && !is_open; ++output) {
      const Slope slope(ladder, output, outputs_);
      is_open = slope.count() > 1 && !slope.is_cut_short() && !(slope.last_rate() >= clear_fall);
    }
    for (int step = 1; is_open && step <= (timid_ ? 1 : 10); ++step) {
      const double depth = ladder.rungs.back().depth + step * rung_step;
      if (fits(ladder, depth)) ladder.planned.push_back(depth);
    }
  }

  bool climb_planned(bool is_first) {
    std::vector<Probe> probes;
    for (const Ladder& ladder : ladders_) {
      for (const double depth : ladder.planned) {
        Probe& probe = probes.emplace_back(base_);
        const double place = place_at(depth);
        for (const auto [axis, sign] : ladder.sides) {
          probe.centre[axis] = sign * place;
          probe.widths[axis] = 1 / place;  // an e-fold
        }
      }
    }
    if (probes.empty() || prober_.fitting(each_, probes.size()) < each_ ||
        !prober_.can_afford(probes.size() * each_)) {
      return false;
    }
    const Looks looks = is_first ? prober_.look(probes, each_) : prober_.look_again(probes, each_);
    std::size_t first = 0;
    for (Ladder& ladder : ladders_) {
      const std::size_t known = ladder.rungs.size();
      for (std::size_t i = 0; i < ladder.planned.size(); ++i) {
        ladder.rungs.push_back(
            rung_of(ladder, ladder.planned[i], probes[first + i], looks, first + i));
      }
      const std::size_t planned = ladder.planned.size();
      wall_off_noise(ladder);
      for (std::size_t rung = known; rung < ladder.rungs.size(); ++rung) {
        reference_points_.add_probe(probes[first + rung - known], looks, first + rung - known, 2);
      }
      first += planned;
    }
    return true;
  }

  [[nodiscard]] Rung rung_of(const Ladder& ladder, double depth, const Probe& probe,
                             const Looks& looks, std::size_t index) const {
    Rung rung{depth};
    run_wide([&] {
      for (std::size_t sample = index * each_; sample < (index + 1) * each_; ++sample) {
        // A weighted value is a mass per unit of the probe. Along the ladder it becomes one per
        // e-fold.
        double per_fold = 0;
        for (const Side& side : ladder.sides) {
          const double place = std::max(std::fabs(looks.linked.at(sample, side.axis)), 1.0);
          const double width = probe.widths[side.axis];
          const double steps = (place - std::fabs(probe.centre[side.axis])) / width;
          per_fold -=
              0.5 * steps * steps + dm_log(width * (place + 1 / place)) + DM_LOG_ROOT_TWO_PI;
        }
        for (std::size_t output = 0; output < outputs_; ++output) {
          rung.masses.push_back(looks.log_weight(sample, output) + per_fold);
          rung.values.push_back(looks.value(sample, output));
        }
      }
    });
    return rung;
  }

  void wall_off_noise(Ladder& ladder) {
    const auto [axis, sign] = ladder.sides.front();
    if (axis >= model_.bounds.size()) return;
    for (std::size_t output = 0; output < outputs_ && !ladder.planned.empty(); ++output) {
      const Slope slope(ladder, output, outputs_);
      const auto noise = first_noise(slope);
      report_.has_noisy_end |= noise || slope.cancels_to_zero();
      if (!noise) continue;
      const double wall = space_.value_at(axis, sign * place_at(ladder.rungs[*noise - 1].depth));
      if (ladder.sides.size() == 1) report_.walls.push_back({axis, wall});
      ladder.rungs.resize(*noise - 1);
      ladder.planned.clear();
    }
  }

  void judge(const Ladder& ladder, std::size_t output, double log_size) {
    const Slope slope(ladder, output, outputs_);
    EndVerdict& verdict = report_.outputs[output];
    if (slope.count() < 2 || !verdict.divergence.empty()) return;
    if (GrowingEnd end(ladder.sides.front(), slope); ladder.sides.size() == 1 && end.grows())
      verdict.growing.push_back(std::move(end));
    const std::size_t last = slope.count() - 1;
    // A ladder that the budget has cut short may have been on its way to a peak.
    const bool is_whole = slope.is_cut_short() || !fits(ladder, slope.depth(last) + rung_step) ||
                          slope.last_rate() >= clear_fall;
    if (is_whole && diverges(slope, log_size)) {
      verdict.divergence = describe(ladder);
      if (slope.has_both_signs(last))
        verdict.divergence += " (its size does, though its signs may cancel)";
      return;
    }
    verdict.has_slow_end |= is_whole && slope.last_rate() < clear_fall;
    const double limit = slope.is_cut_short() ? slope.depth(last) : ladder.limit;
    const double beyond = slope.mass_beyond(limit);
    if (beyond < dm_exp(log_size - negligible_folds)) return;
    if (beyond > verdict.unreachable) verdict.unreachable_where = describe(ladder);
    verdict.unreachable = std::max(verdict.unreachable, beyond);
  }

  void find_edge(const Ladder& ladder, std::span<const double> log_sizes) {
    const auto [axis, sign] = ladder.sides.front();
    const dm_link& link = space_.link(axis);
    if (ladder.sides.size() > 1 || dm_is_infinite_axis(link.kind) == 0 ||
        std::isfinite(bound_at(link, sign))) {
      return;
    }
    for (std::size_t output = 0; output < outputs_; ++output) {
      const Slope slope(ladder, output, outputs_);
      if (slope.count() < 2 || slope.is_cut_short() || !(slope.last_rate() >= clear_fall) ||
          !(slope.mass(slope.count() - 1) < log_sizes[output] - negligible_folds)) {
        return;
      }
    }
    report_.edges.push_back(
        {axis, space_.value_at(axis, sign * place_at(ladder.rungs.back().depth))});
  }

  [[nodiscard]] std::string describe(const Ladder& ladder) const {
    constexpr std::size_t most_named = 4;
    std::vector<std::string> parts;
    for (const auto [axis, sign] : ladder.sides) {
      if (parts.size() == most_named) break;
      const auto [name, is_score] = label_of_axis(model_, axis);
      parts.push_back(is_score
                          ? fmt::format("{} goes to its {} end", name, sign < 0 ? "lower" : "upper")
                          : fmt::format("{} goes to {}", name, bound_at(space_.link(axis), sign)));
    }
    return fmt::format("as {}{}", fmt::join(parts, " and "),
                       ladder.sides.size() > most_named ? ", and so on" : "");
  }

  Prober& prober_;
  const Model& model_;
  const Probe& base_;
  const Space& space_;
  bool timid_;
  std::size_t outputs_;
  ReferencePoints& reference_points_;
  std::vector<Ladder> ladders_;
  std::size_t each_ = 0;
  EndReport report_;
};

}  // namespace

EndReport look_at_ends(Prober& prober, const Model& model, const Probe& base, std::uint64_t samples,
                       bool timid, std::span<const double> log_sizes,
                       ReferencePoints& reference_points) {
  return Ends(prober, model, base, timid, reference_points).run(samples, log_sizes);
}

}  // namespace dicemill
