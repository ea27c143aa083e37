#include "sampler/search/scouts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dicemill {

std::vector<Probe> wide_scouts(const Space& normal, ScoutRange range) {
  std::vector<double> widths = {1.4, 2};
  if (range != ScoutRange::near) widths.insert(widths.end(), {3, 4.5});
  if (range == ScoutRange::furthest) widths.insert(widths.end(), {7, 11});
  std::vector<Probe> scouts(widths.size(), Probe::whole(normal));
  for (std::size_t i = 0; i < widths.size(); ++i)
    std::fill_n(scouts[i].widths.begin(), normal.steered_axes(), widths[i]);
  return scouts;
}

std::vector<Probe> line_scouts(const Probe& peak) {
  std::vector<Probe> scouts(peak.space->steered_axes(), peak);
  for (std::size_t axis = 0; axis < scouts.size(); ++axis) {
    scouts[axis].centre[axis] = 0;
    scouts[axis].widths[axis] = 1.5;
  }
  return scouts;
}

std::vector<Probe> scale_scouts(const Model& model, const Space& own, ScoutRange range) {
  double widest = 0;
  for (const Bounds& bounds : model.bounds) widest = std::max(widest, bounds.high - bounds.low);
  const int furthest = range == ScoutRange::near ? 16 : range == ScoutRange::far ? 110 : 240;
  std::vector<Probe> scouts;
  // Everyday scales are visited more closely.
  for (int power = -furthest; power <= furthest; power += power >= 0 && power < 24    ? 2
                                                          : power < 0 && power >= -16 ? 4
                                                                                      : 8) {
    const double scale = std::ldexp(1, power);
    if (8 * scale > widest) break;
    Probe scout = Probe::whole(own);
    for (std::size_t axis = 0; axis < own.axes(); ++axis) {
      const dm_link& link = own.link(axis);
      if (link.type != DM_STRAIGHT_LINK) continue;
      const double length = link.high_wall - link.low_wall;
      const bool is_coordinate = axis < model.bounds.size();
      const double width = is_coordinate ? std::min(scale, length / 5) : length / 5;
      scout.widths[axis] = width;
      scout.centre[axis] =
          is_coordinate ? std::clamp(0.0, link.low_wall + 2 * width, link.high_wall - 2 * width)
                        : link.low_wall + length / 2;
    }
    if (scout.is_precise()) scouts.push_back(std::move(scout));
  }
  return scouts;
}

void send_scouts(Prober& prober, const std::vector<Probe>& scouts, std::uint64_t samples,
                 ReferencePoints& reference_points) {
  if (scouts.empty()) return;
  const std::size_t each = prober.fitting(samples / scouts.size(), scouts.size());
  if (each == 0 || !prober.can_afford(each * scouts.size())) return;
  const Looks looks = prober.look(scouts, each);
  const std::size_t kept = std::clamp<std::size_t>(each / 32, 2, 64);
  for (std::size_t i = 0; i < scouts.size(); ++i)
    reference_points.add_probe(scouts[i], looks, i, kept);
}

std::vector<Lead> find_slopes(Prober& prober, const std::vector<Probe>& scouts,
                              std::uint64_t samples, const std::vector<double>& top) {
  constexpr std::size_t most_leads = 8;
  if (scouts.empty() || samples < scouts.size() || !prober.can_afford(samples)) return {};
  std::vector<Probe> twins = scouts;
  for (Probe& twin : twins) {
    for (std::size_t axis = 0; axis < top.size(); ++axis) {
      twin.centre[axis] += twin_step * (twin.space->along(axis, top[axis]) - twin.centre[axis]);
      twin.widths[axis] *= 1 - twin_step;
    }
  }
  std::vector<Lead> leads;
  for (Find& find : prober.sift(scouts, twins, std::bit_floor(samples / scouts.size()),
                                std::vector(prober.shape().outputs, steep_loss), 2)) {
    if (leads.size() < most_leads) leads.push_back({std::move(find.around), find.output});
  }
  return leads;
}

}  // namespace dicemill
