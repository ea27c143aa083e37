#include "sampler/search/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "dicemill/job.hpp"
#include "kernels/inputs/input_map.hpp"
#include "kernels/layout.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/search/leads.hpp"
#include "sampler/search/looks.hpp"
#include "sampler/search/scouts.hpp"

namespace dicemill {
namespace {

/// Of a budget, one part in this many goes on looks.
constexpr std::uint64_t budget_parts = 32;
/// A narrow peak underflows nearly everywhere, so it is sought for this many times the looks.
constexpr std::uint64_t looks_for_underflow = 64;
constexpr std::size_t most_visits = 8;
constexpr int most_passes = 5;

bool is_at_a_bound(const Model& model, const std::vector<double>& point) {
  for (std::size_t axis = 0; axis < model.bounds.size(); ++axis) {
    const auto [low, high] = model.bounds[axis];
    const double near = 1e-9 * std::min(high - low, 1.0);
    if (point[axis] - low < near || high - point[axis] < near) return true;
  }
  return false;
}

std::string describe_point(const Model& model, std::vector<double> point) {
  constexpr std::size_t most_named = 6;
  InputMap(model).apply(point);
  const std::vector<std::string> names = axis_names(model);
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < std::min(point.size(), most_named); ++axis) {
    // What is left of a zero is the climb's own error.
    const double value = std::fabs(point[axis]) < 1e-9 ? 0 : point[axis];
    parts.push_back(fmt::format("{} = {:.6g}", names[axis], value));
  }
  return fmt::format("{}{}", fmt::join(parts, ", "), point.size() > most_named ? ", ..." : "");
}

}  // namespace

Search::Search(Session& session, std::optional<std::uint64_t> looks)
    : session_(session),
      cost_(session.sample_cost()),
      looks_(looks.value_or(looks_for(session.model(), cost_))),
      has_own_looks_(looks.has_value()),
      normal_(Space::normal(session.model())),
      own_(Space::own(session.model())),
      prober_(session),
      reference_points_(session.shape()),
      uniform_(session, normal_, reference_points_),
      ends_(session.shape().outputs),
      pole_indices_(ends_.size()),
      inner_pole_indices_(ends_.size()) {}

std::uint64_t Search::looks_wanted() const {
  const std::uint64_t budget = session_.samples_spent() + session_.samples_left();
  const std::uint64_t wanted = std::bit_ceil(looks_ / samples_per_item(session_.model()));
  return std::min(wanted, std::bit_floor(budget / (has_own_looks_ ? 4 : budget_parts)));
}

bool Search::is_first_due() const {
  const bool can_steer = normal_.axes() > 0 && session_.model().samples_per_call == 0;
  return can_steer && looks_wanted() >= std::max(fewest_looks, 4 * looks_planned_);
}

bool Search::is_due() const {
  return is_first_due() ||
         (looks_planned_ > 0 && is_all_zero_ && session_.samples_spent() >= unseen_due_ &&
          unseen_outputs().size() == ends_.size());
}

void Search::run() {
  if (!is_first_due()) {
    // After a long search, an event in the model's own draws is the likelier, and only measuring
    // finds that.
    const std::uint64_t spent = session_.samples_spent();
    return look_for_unseen(spent < looks_for_underflow * looks_planned_ ? 4 * spent : spent / 8);
  }
  const std::uint64_t looks = looks_wanted();
  looks_planned_ = looks;
  if (uniform_.samples() == 0)
    uniform_.look(std::clamp<std::uint64_t>(
        looks / 4, 64, 4096 / std::bit_floor<std::size_t>(std::bit_width(ends_.size()))));
  // Where uniform samples do well, the measurement will look for itself, and a peak shows by its
  // mass.
  const bool is_even = uniform_.efficiency() > 0.1;
  look_uniformly(looks / (is_even ? 8 : 2));
  std::vector<Lead> leads = uniform_.find_slopes(affordable(looks / (is_even ? 16 : 2)));
  prober_.allow(2 * looks + 2048);
  const std::vector<Wall> edges = look_at_ends(Probe::whole(normal_));
  // A loop may run as long as a coordinate is large.
  if (cost_.varies) put_up(edges);
  for (const std::vector<Lead>& more : {scout(), uniform_.highest()})
    leads.insert(leads.end(), more.begin(), more.end());
  prober_.allow(looks / 2 + 1024);
  climb_from(std::move(leads));
  start_from(uniform_.heaviest());
  if (!hints_.empty()) prober_.allow(looks + 4096);
  for (std::span<const Lead> rest = hints_; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), leads_at_once);
    fit({rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(count)});
    rest = rest.subspan(count);
  }
  find_peaks();
  look_for_unseen(4 * looks);
  look_for_poles();
}

std::vector<Lead> Search::scout() {
  const ScoutRange scout_range = is_timid() ? ScoutRange::near : ScoutRange::far;
  send_scouts(prober_, wide_scouts(normal_, scout_range),
              std::max<std::uint64_t>(scouting() / 64, 128), reference_points_);
  std::vector<Probe> scales = scale_scouts(session_.model(), own_, scout_range);
  send_scouts(prober_, scales, scouting() / 256, reference_points_);
  // What is narrow for its distance from the origin mostly lies at everyday scales. In many
  // dimensions, no scout would touch it, and a loop may be slow out there.
  std::erase_if(scales, [](const Probe& scout) {
    const double scale = *std::max_element(scout.widths.begin(), scout.widths.end());
    return scale < 4 || scale > 1e8;
  });
  const std::vector<double> top = uniform_.top();
  if (top.empty() || session_.model().bounds.size() > 4 || cost_.varies) return {};
  return find_slopes(prober_, scales,
                     affordable(looks_planned_ / std::bit_floor(2 * normal_.axes())), top);
}

void Search::look_again() {
  // Within a tight budget, the measurement needs them more.
  if (session_.samples_left() < (has_own_looks_ ? 2 : 4 * budget_parts) * looks_planned_) return;
  if (uniform_.samples() + looks_planned_ / 4 < looks_planned_)
    look_uniformly(looks_planned_ - uniform_.samples());
}

void Search::follow(const std::vector<double>& place, std::size_t output) {
  prober_.allow(looks_planned_ / 2 + 1024);
  climb_from({uniform_.lead_at(place, output)});
}

void Search::look_uniformly(std::uint64_t samples) {
  for (std::uint64_t left = samples; left > 0;) {
    const std::uint64_t part = affordable(left);
    uniform_.look(part);
    left -= part;
  }
}

std::uint64_t Search::scouting() const { return std::min(looks_planned_, 4 * most_looks); }

std::uint64_t Search::affordable(std::uint64_t samples) const {
  return std::min(samples, limits::round_numbers / 4 / ends_.size());
}

std::vector<Wall> Search::look_at_ends(const Probe& base) {
  EndReport report = dicemill::look_at_ends(prober_, session_.model(), base,
                                            std::max<std::uint64_t>(scouting() / 64, 256),
                                            is_timid(), log_sizes(), reference_points_);
  for (std::size_t output = 0; output < ends_.size(); ++output) {
    EndVerdict& found = report.outputs[output];
    found.has_slow_end = ends_[output].has_slow_end |= found.has_slow_end;
    std::vector<GrowingEnd>& growing = ends_[output].growing;
    growing.insert(growing.end(), found.growing.begin(), found.growing.end());
    found.growing = growing;
    if (!diverges(output) &&
        (!found.divergence.empty() || found.unreachable > ends_[output].unreachable)) {
      ends_[output] = found;
    }
  }
  put_up(report.walls);
  has_noisy_end_ |= report.has_noisy_end;
  return std::move(report.edges);
}

void Search::put_up(const std::vector<Wall>& walls) {
  for (const auto& [axis, value] : walls) {
    normal_.put_wall(axis, value);
    own_.put_wall(axis, value);
  }
}

std::vector<std::size_t> Search::unseen_outputs() const {
  std::vector<std::size_t> unseen;
  for (std::size_t output = 0; output < ends_.size(); ++output) {
    if (log_size(output) == log_of_zero && !diverges(output)) unseen.push_back(output);
  }
  return unseen;
}

void Search::look_for_unseen(std::uint64_t samples) {
  const std::uint64_t begin = session_.samples_spent();
  const std::uint64_t end = begin + std::min(samples, session_.samples_left() / 4);
  const ScoutRange scout_range =
      is_timid() && samples <= 4 * looks_planned_ ? ScoutRange::far : ScoutRange::furthest;
  std::vector<std::vector<Probe>> parties = {wide_scouts(normal_, scout_range),
                                             scale_scouts(session_.model(), own_, scout_range)};
  std::erase_if(parties, [](const auto& party) { return party.empty(); });
  for (bool can_go_on = true; can_go_on;) {
    for (const std::vector<Probe>& party : parties) {
      const std::vector<std::size_t> unseen = unseen_outputs();
      // The first rounds are small, since an output may show in most of their samples.
      const std::uint64_t spent = session_.samples_spent();
      const std::uint64_t each = std::bit_floor(
          affordable(std::min(samples / 4, 4096 + 8 * (spent - begin))) / party.size());
      can_go_on = !unseen.empty() && each > 0 && spent + each * party.size() <= end;
      if (!can_go_on) break;
      std::vector<double> thresholds(ends_.size(), HUGE_VAL);
      for (const std::size_t output : unseen) thresholds[output] = 0;
      std::vector<Lead> leads;
      for (Find& find : prober_.sift(party, {}, each, thresholds, 3))
        leads.push_back({std::move(find.around), find.output});
      if (leads.empty()) continue;
      prober_.allow(2 * looks_planned_ + 8192);
      start_from(leads);
      find_peaks();
    }
  }
  unseen_due_ = session_.samples_spent() / 4 * 5;
}

void Search::climb_from(std::vector<Lead> leads) {
  const std::vector<Lead> summits = climb_to_summits(std::move(leads));
  prober_.allow(looks_planned_ + 2048);
  fit(summits);
}

void Search::look_for_poles() {
  std::vector<Lead> leads;
  for (const Peak& peak : peaks_.take_sharp(leads_at_once))
    leads.push_back({peak.probe.unsheared(), peak.output});
  prober_.allow(looks_planned_ / 2 + 1024);
  climb_to_summits(std::move(leads));
}

std::vector<Lead> Search::climb_to_summits(std::vector<Lead> leads) {
  for (Lead& lead : leads) lead.probe = lead.probe.in(own_);
  std::erase_if(
      leads, [&](const Lead& lead) { return diverges(lead.output) || !lead.probe.is_precise(); });
  std::vector<Lead> summits;
  for (Summit& summit : climb(prober_, leads, reference_points_)) {
    const std::size_t output = summit.lead.output;
    // At a bound, the ladders can tell a pole from what falls off a little faster.
    const bool is_inner = !is_at_a_bound(session_.model(), summit.point);
    const bool is_slow_end = ends_[output].has_slow_end && !is_inner;
    pole_indices_[output] = std::max(pole_indices_[output], summit.pole_index);
    if (is_inner)
      inner_pole_indices_[output] = std::max(inner_pole_indices_[output], summit.pole_index);
    if (summit.diverges && !is_slow_end)
      ends_[output].divergence = "at a pole near " + describe_point(session_.model(), summit.point);
    if (summit.height > log_size(output) + heavy_weight) summits.push_back(std::move(summit.lead));
  }
  return summits;
}

void Search::start_from(std::span<const Lead> starts) {
  // Peaks that no start has led to are unlikely once a whole batch has led to known ones.
  while (!starts.empty()) {
    const auto batch = starts.first(std::min(starts.size(), leads_at_once));
    starts = starts.subspan(batch.size());
    if (!fit({batch.begin(), batch.end()})) return;
  }
}

void Search::find_peaks() {
  for (int pass = 0; pass < most_passes; ++pass) {
    visit_peaks();
    const std::vector<double> uniform(reference_points_.size());
    if (fit(leads_among_reference_points(reference_points_, uniform, log_sizes(), peaks_,
                                         faintest_share)))
      continue;
    if (uniform_.heaviest().empty() || session_.model().bounds.size() < 3) return;
    const std::uint64_t samples = std::min<std::uint64_t>(looks_planned_ / 32, 1 << 14);
    if (!fit(leads_off_the_slopes(prober_, normal_, own_, samples, log_sizes(), peaks_))) return;
  }
}

void Search::visit_peaks() {
  if (normal_.axes() == 1) return;
  for (const Peak& peak : peaks_.take_unvisited(log_sizes(), most_visits - visits_)) {
    const Probe base = peak.probe.in(normal_).unsheared();
    if (diverges(peak.output) || !base.is_precise()) continue;
    send_scouts(prober_, line_scouts(base),
                std::min<std::uint64_t>(looks_planned_ / 64, 256 * normal_.steered_axes()),
                reference_points_);
    // A ladder whose other axes are uniform sees little of an output that is narrow along those.
    if (peaks_.is_largest(peak)) look_at_ends(base);
    ++visits_;
  }
}

bool Search::find_gaps(Coverage coverage, std::vector<Lead> leads) {
  prober_.allow(std::max(looks_planned_ / 2, session_.samples_spent() / 8));
  std::vector<double> sizes = log_sizes();
  for (std::size_t output = 0; output < sizes.size(); ++output) {
    coverage.log_sizes[output] = std::max(coverage.log_sizes[output], log_size(output));
    if (!diverges(output)) sizes[output] = coverage.log_sizes[output];
  }
  for (const Lead& lead : leads_among_reference_points(
           reference_points_, coverage.log_densities(reference_points_.points()), sizes, {},
           0.7 * faintest_share)) {
    leads.push_back(coverage.ridge.empty() ? in_best_space(lead)
                                           : Lead{lead.probe.in(*coverage.space), lead.output});
  }
  // The first search may have seen only the foot of a ridge, far from where most of it lies.
  if (!coverage.ridge.empty() && is_worth_fitting(coverage.ridge.back())) {
    const Lead& heaviest = coverage.ridge.back();
    for (const Lead& lead :
         leads_along_axes(prober_, coverage, {heaviest.probe.in(normal_), heaviest.output}))
      leads.push_back({lead.probe.in(*coverage.space), lead.output});
  }
  for (std::vector<Lead>* all : {&leads, &coverage.ridge})
    std::erase_if(*all, [&](const Lead& lead) { return !is_worth_fitting(lead); });
  const std::vector<Peak> gaps = dicemill::find_gaps(prober_, coverage, leads, reference_points_);
  for (const Peak& gap : gaps) peaks_.add(gap);
  keep_largest_peaks();
  look_for_poles();
  return !gaps.empty();
}

bool Search::is_worth_fitting(const Lead& lead) const {
  return !diverges(lead.output) && lead.probe.is_precise();
}

Lead Search::in_best_space(const Lead& lead) const {
  // Normal links have no walls to lose samples to, and cross many scales in a step.
  const Probe normal = lead.probe.in(normal_);
  Probe finer = normal;
  for (double& width : finer.widths) width /= 1024;
  return {finer.is_precise() ? normal : lead.probe.in(own_), lead.output};
}

bool Search::fit(std::vector<Lead> leads) {
  for (Lead& lead : leads) lead = in_best_space(lead);
  std::erase_if(leads, [&](const Lead& lead) { return !is_worth_fitting(lead); });
  bool is_any_new = false;
  for (Peak& peak : fit_peaks(prober_, leads, peaks_.all(), reference_points_)) {
    if (peaks_.explain(peak)) continue;
    is_any_new |= peak.log_mass > log_size(peak.output) - faintest_share / 2;
    peaks_.add(std::move(peak));
  }
  keep_largest_peaks();
  return is_any_new;
}

void Search::keep_largest_peaks() {
  std::vector<double> sizes(ends_.size());
  for (const Peak& peak : peaks()) sizes[peak.output] = log_size(peak.output);
  peaks_.keep_largest(sizes);
}

double Search::log_size(std::size_t output) const {
  return std::max(dm_log(uniform_.size(output)), peaks_.log_mass(output));
}

std::vector<double> Search::log_sizes() const {
  std::vector<double> sizes(ends_.size());
  for (std::size_t output = 0; output < sizes.size(); ++output) {
    sizes[output] = diverges(output) ? std::nan("") : log_size(output);
  }
  return sizes;
}

bool Search::needs_adapting() const {
  return uniform_.efficiency() < 0.02 ||
         std::any_of(peaks().begin(), peaks().end(), [&](const Peak& peak) {
           return peak.log_mass > dm_log(uniform_.size(peak.output)) + 1;
         });
}

bool Search::underflows() {
  const std::uint64_t wanted =
      is_all_zero_ && normal_.axes() > 0 ? looks_for_underflow * looks_wanted() : looks_wanted();
  const bool is_ending = session_.samples_left() < session_.samples_spent() / 4;
  if (session_.samples_spent() < wanted && !is_ending) return false;
  if (!underflows_) underflows_ = session_.underflows();
  return *underflows_;
}

std::string Search::where_heaviest(std::size_t output) const {
  std::optional<std::size_t> heaviest;
  const auto mass = [&](std::size_t i) {
    return reference_points_.height(i, output) - reference_points_[i].log_count;
  };
  for (std::size_t i = 0; i < reference_points_.size(); ++i) {
    if (!heaviest || mass(i) > mass(*heaviest)) heaviest = i;
  }
  return heaviest
             ? describe_point(session_.model(), point_of(reference_points_.points(), *heaviest))
             : "";
}

void Search::amend(Findings& findings, std::uint64_t uniform_samples) {
  const auto is_zero = [](const OutputEstimate& each) { return each.was_always_zero; };
  is_all_zero_ = std::all_of(findings.outputs.begin(), findings.outputs.end(), is_zero);
  // What never happened in n samples may still happen 3 times in n.
  findings.blind_spot = std::min(
      3 / static_cast<double>(
              std::max({uniform_.samples(), uniform_samples * samples_per_item(session_.model()),
                        std::uint64_t{1}})),
      1.0);
  for (std::size_t output = 0; output < ends_.size(); ++output) {
    const EndVerdict& end = ends_[output];
    OutputEstimate& estimate = findings.outputs[output];
    if (diverges(output)) {
      findings.obstacles.push_back(
          {output, true,
           fmt::format("diverges {}, as far as doubles can tell, so it has no value that sampling "
                       "could find; check the model and its bounds there",
                       end.divergence)});
    } else if (estimate.was_always_zero && underflows()) {
      findings.obstacles.push_back({output, false,
                                    "zero in every sample, because a number in the model "
                                    "underflows: it is below 5e-324, the "
                                    "least that a double holds; scale it up, for example by adding "
                                    "a constant to an exponent, "
                                    "or narrow the bounds to where it is large"});
    } else if (estimate.error && end.unreachable > *estimate.error / 8) {
      if (end.unreachable > *estimate.error) {
        findings.obstacles.push_back({output, false,
                                      fmt::format("about {:.2g} of it lies out of reach {}, where "
                                                  "doubles are too coarse or the model "
                                                  "fails, so the error cannot fall further; if "
                                                  "that is at a bound, move the bound to 0 by "
                                                  "a change of variable",
                                                  end.unreachable, end.unreachable_where)});
      }
      add_to_error(findings, output, end.unreachable);
    }
  }
}

}  // namespace dicemill
