#include "sampler/search/climbs.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace dicemill {
namespace {

constexpr int most_steps = 160;
/// At its widest. A longer slope is left to the fit of a peak.
constexpr std::size_t most_strides = 6;
/// A climb ends unless its probe's top stands out twice as far as it did this many narrowings ago.
constexpr std::size_t climb_patience = 3;
/// Around the origin, the doubles never run out.
constexpr std::size_t narrowings_at_zero = 44;
/// With a tail index of 1 there is no mean. Above this, the samples cannot tell.
constexpr double diverging_index = 0.95;
constexpr std::size_t samples_for_index = 1 << 15;

/// One output's sizes in one probe, the largest first.
std::vector<double> sorted_sizes(const Looks& looks, std::size_t probe, std::size_t output) {
  std::vector<double> sizes;
  for (std::size_t i = probe * looks.each; i < (probe + 1) * looks.each; ++i) {
    const double size = std::fabs(looks.value(i, output));
    if (size > 0) sizes.push_back(size);
  }
  std::sort(sizes.begin(), sizes.end(), std::greater());
  return sizes;
}

class Climb {
 public:
  explicit Climb(const Lead& lead) : summit_{lead}, first_(lead.probe) {}

  [[nodiscard]] const Summit& summit() const { return summit_; }
  /// With the probe about as wide as a Gaussian would be that falls as its last samples did.
  [[nodiscard]] Lead lead_for_a_fit() const {
    Lead lead = summit_.lead;
    const auto axes = static_cast<double>(lead.probe.widths.size());
    const double factor = std::clamp(std::sqrt(axes / 8 / drop_), 1.0, 1024.0);
    for (std::size_t axis = 0; axis < lead.probe.widths.size(); ++axis) {
      lead.probe.widths[axis] = std::min(lead.probe.widths[axis] * factor, 4 * first_.widths[axis]);
    }
    return lead;
  }
  /// The top went on rising until the doubles ran out.
  [[nodiscard]] bool is_at_pole() const { return is_at_pole_; }

  /// Takes the looks of its probe, and returns whether it goes on.
  bool step(const Looks& looks, std::size_t index) {
    const std::vector<double> sizes = sorted_sizes(looks, index, summit_.lead.output);
    const auto is_higher = [&](double size) { return size > best_; };
    const auto higher =
        static_cast<std::size_t>(std::count_if(sizes.begin(), sizes.end(), is_higher));
    const bool is_first = best_ == 0;
    if (higher > 0) move_to_highest(looks, index);
    drop_ = sizes.size() >= 8 ? dm_log(best_ / sizes[sizes.size() / 2]) : HUGE_VAL;
    if (has_left_the_mass()) return false;
    // On a slope half of the samples are higher than the centre, and at a top hardly any.
    if (is_first && higher > 0) return true;
    if (10 * higher > 3 * sizes.size() && sizes.size() >= 8) return widen();
    if (8 * higher > sizes.size() && sizes.size() >= 8) return true;
    return narrow(sizes);
  }

 private:
  void move_to_highest(const Looks& looks, std::size_t index) {
    const std::size_t output = summit_.lead.output;
    for (std::size_t i = index * looks.each; i < (index + 1) * looks.each; ++i) {
      if (!(std::fabs(looks.value(i, output)) > best_)) continue;
      best_ = std::fabs(looks.value(i, output));
      summit_.lead.probe.centre = point_of(looks.linked, i);
      summit_.point = point_of(looks.points, i);
      summit_.height = looks.height(i, output);
    }
  }

  /// An output may well rise for ever along an input or an infinite axis. The ladders judge that.
  [[nodiscard]] bool has_left_the_mass() const {
    double folds = 0;
    for (std::size_t axis = 0; axis < first_.centre.size(); ++axis) {
      if (first_.space->link(axis).type != DM_NORMAL_LINK) continue;
      const double place = summit_.lead.probe.centre[axis];
      folds += (place * place - first_.centre[axis] * first_.centre[axis]) / 2;
    }
    return folds > 8;
  }

  bool widen() {
    std::vector<double>& widths = summit_.lead.probe.widths;
    if (widths.front() >= 4 * first_.widths.front()) {
      strides_.push_back(dm_log(best_));
      return strides_.size() < most_strides || is_steepening();
    }
    for (double& width : widths) width *= 2;
    return true;
  }

  /// As the slope up to a pole is, and that up to a peak is not.
  [[nodiscard]] bool is_steepening() const {
    const auto last = strides_.rbegin();
    return last[0] - last[2] > 1.2 * (last[2] - last[4]);
  }

  bool narrow(const std::vector<double>& sizes) {
    Probe& probe = summit_.lead.probe;
    const double factor = probe.widths.size() <= 2 ? 4 : 2;
    if (sizes.size() >= 8) {
      const double middle = sizes[sizes.size() / 2];
      reliefs_.push_back(sizes[sizes.size() / 32] - middle);
      const bool is_resolved = best_ - middle <= 8 * reliefs_.back();
      // The top of a smooth peak is nearly level.
      if (middle > 0.9 * best_ && reliefs_.size() > 1 && is_resolved && !has_grown(1, 0.6))
        return false;
      if (reliefs_.size() > climb_patience && !has_grown(climb_patience, 2) &&
          (is_resolved || reliefs_.size() > 4 * climb_patience)) {
        return false;
      }
    } else if (++blanks_ == 8) {
      return false;
    }
    Probe narrower = probe;
    for (double& width : narrower.widths) width /= factor;
    const bool is_rising = has_grown(3 * climb_patience, 30);
    if (!narrower.is_precise() || (is_rising && reliefs_.size() >= narrowings_at_zero)) {
      is_at_pole_ = is_rising;
      return false;
    }
    probe = std::move(narrower);
    return true;
  }

  [[nodiscard]] bool has_grown(std::size_t narrowings, double factor) const {
    return reliefs_.size() > narrowings &&
           reliefs_.back() > factor * reliefs_[reliefs_.size() - 1 - narrowings];
  }

  Summit summit_;
  Probe first_;
  double best_ = 0;
  /// In e-folds, from that to the median of the last samples.
  double drop_ = HUGE_VAL;
  /// At each narrowing, how far the top of the probe stood above the rest.
  std::vector<double> reliefs_;
  /// The logarithm of the best value after each step at its widest.
  std::vector<double> strides_;
  int blanks_ = 0;
  bool is_at_pole_ = false;
};

/// Near a pole, the share of samples above a height falls as a power of that height. This is one
/// over that power.
double tail_index(Prober& prober, const Lead& lead) {
  std::size_t each = prober.fitting(samples_for_index, 1);
  while (each > 0 && !prober.can_afford(each)) each /= 2;
  if (each < 256) return 0;
  const auto sizes = sorted_sizes(prober.look({&lead.probe, 1}, each), 0, lead.output);
  const std::size_t base = sizes.size() / 16;
  if (base < 8) return 0;
  double rises = 0;
  double thinnings = 0;
  for (std::size_t rank = base / 64; rank <= base / 8; ++rank) {
    rises += dm_log(sizes[rank] / sizes[base]);
    thinnings += dm_log((static_cast<double>(base) + 0.5) / (static_cast<double>(rank) + 0.5));
  }
  return rises / thinnings;
}

/// The lower of two measures, since a pole may level off.
double pole_index(Prober& prober, Lead lead) {
  // The climb has ended where the doubles are too coarse to show the highest samples.
  for (double& width : lead.probe.widths) width *= 64;
  const double index = tail_index(prober, lead);
  if (index < diverging_index) return index;
  // Near zero, doubles go on where those of another axis have run out, and 1 / (x + 1e-20) levels
  // off.
  bool is_near_zero = false;
  for (std::size_t axis = 0; axis < lead.probe.centre.size(); ++axis) {
    if (std::fabs(lead.probe.centre[axis]) > 4 * lead.probe.widths[axis]) continue;
    lead.probe.centre[axis] *= 1e-25;
    lead.probe.widths[axis] *= 1e-25;
    is_near_zero = true;
  }
  return is_near_zero ? std::min(index, tail_index(prober, lead)) : index;
}

}  // namespace

std::vector<Summit> climb(Prober& prober, const std::vector<Lead>& leads,
                          ReferencePoints& reference_points) {
  if (leads.empty()) return {};
  std::vector<Climb> climbs(leads.begin(), leads.end());
  std::vector<Climb*> going;
  going.reserve(climbs.size());
  for (Climb& each : climbs) going.push_back(&each);

  const std::size_t each = prober.fitting(prober.shape().axes <= 2 ? 64 : 128, leads.size());
  for (int step = 0; step < most_steps && !going.empty(); ++step) {
    if (each < 16 || !prober.can_afford(each * going.size())) break;
    std::vector<Probe> probes;
    probes.reserve(going.size());
    for (const Climb* own : going) probes.push_back(own->summit().lead.probe);
    const Looks looks = prober.look(probes, each);
    std::vector<Climb*> next;
    for (std::size_t i = 0; i < going.size(); ++i) {
      reference_points.add_probe(probes[i], looks, i, 2);
      if (going[i]->step(looks, i)) next.push_back(going[i]);
    }
    going = std::move(next);
  }

  std::vector<Summit> summits;
  std::vector<bool> has_diverged(prober.shape().outputs);
  for (const Climb& own : climbs) {
    if (own.summit().point.empty()) continue;
    Summit& summit = summits.emplace_back(own.summit());
    const std::size_t output = summit.lead.output;
    if (own.is_at_pole() && !has_diverged[output])
      summit.pole_index = pole_index(prober, summit.lead);
    summit.diverges = summit.pole_index >= diverging_index;
    if (summit.diverges) has_diverged[output] = true;
    summit.lead = own.lead_for_a_fit();
  }
  return summits;
}

}  // namespace dicemill
