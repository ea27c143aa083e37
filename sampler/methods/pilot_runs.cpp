#include "sampler/methods/pilot_runs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/limits.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/methods/lattices.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/search/looks.hpp"

namespace dicemill {
namespace {

constexpr std::size_t pilot_replicates = 16;
/// What a pilot has missed shrinks far more slowly than its error as the samples grow.
constexpr double weight_of_missed = 4;
constexpr double outclassing = 5;

/// Lattices differ by orders of magnitude, and only once they are long.
constexpr std::size_t lattice_replicates = 4;
constexpr std::uint64_t shortest_lattice_pilot = 64, longest_lattice_pilot = 1 << 16;
/// A lattice's first pilot is this many times shorter than its measurement's replicates will be. A
/// second one, for the most promising, lies halfway.
constexpr std::uint64_t lattice_lead = 16, second_lattice_lead = 4;
/// Its pilots are noisy, and its measurement has fewer replicates to tell an error by.
constexpr double lattice_handicap = 1.8;
/// One that does little better than random points has won by chance, and would cost many samples.
constexpr double least_lattice_rate = 0.7;
constexpr double lattice_outclassing = 30;

/// The operations that make one of a proposal's points, beyond those of a uniform one.
double work_of(const Round& proposal, std::size_t axes) {
  const Mixture& mixture = proposal.mixture;
  if (mixture.components > 0)
    return static_cast<double>(axes * 80 +
                               mixture.components * (axes * 2 * (mixture.band + 1) + 100));
  const double map = proposal.map.bins == 0 ? 0 : has_lattice(proposal) ? 40 : 10;
  return static_cast<double>(axes) * (map + (has_lattice(proposal) ? 16 : 0));
}

struct Entry {
  Trainer* trainer = nullptr;
  Round proposal;
  std::size_t replicates = pilot_replicates;
  std::uint64_t length = 0;
  std::vector<OutputEstimate> pilot;
  /// The largest relative error among the outputs.
  double error = 0;
  /// By a second pilot.
  std::optional<double> measured_rate = {};
  /// Of a lattice's first pilot, over as many Sobol points behind the same proposal.
  double gain = 1;

  [[nodiscard]] std::string name() const {
    if (!has_lattice(proposal)) return trainer == nullptr ? "sobol" : trainer->name();
    return fmt::format("order {}{}", proposal.lattice.order,
                       trainer == nullptr ? "" : " with a map");
  }

  /// For replicates of this length.
  [[nodiscard]] Lattice lattice_for(std::uint64_t samples) const {
    return dicemill::lattice_for(proposal.lattice.generator.size(), proposal.lattice.order, samples,
                                 trainer != nullptr);
  }

  [[nodiscard]] double replicate_error() const {
    return error * std::sqrt(static_cast<double>(replicates));
  }

  /// The power of a replicate's length by which its error falls, taken to be the one by which it
  /// has fallen from about 1.
  [[nodiscard]] double rate() const {
    // A map's ripples soon end a lattice's higher order.
    const double most = !has_lattice(proposal) ? 1.1
                        : trainer != nullptr   ? 1.25
                                               : 2 + 0.75 * proposal.lattice.order;
    const double so_far =
        measured_rate.value_or(-dm_log(replicate_error()) / dm_log(static_cast<double>(length)));
    return so_far > 0.5 ? std::min(so_far, most) : 0.5;
  }

  /// What a lattice may yet reach. A higher order starts badly, and later so in more dimensions.
  [[nodiscard]] double hoped_rate() const {
    const double order = proposal.lattice.order;
    const auto axes = static_cast<double>(proposal.lattice.generator.size());
    if (trainer != nullptr || measured_rate) return rate();
    const bool seems_smooth = rate() > 0.95 - order / 16;
    // On a narrow peak it starts late and then gains fast, as it has in its last few doublings.
    const double lately = gain > 4 ? 1 + dm_log2(gain) / 4 : 0;
    return std::max(
        {rate(), lately, seems_smooth ? (1.5 + 0.9 * order) * std::min(5 / axes, 1.0) : 0});
  }
};

/// A pilot that misses a peak boasts a small error, so what it has missed counts as error too.
std::vector<OutputEstimate> run_pilot(Session& session, const Entry& entry, const Reach& reach) {
  Round round = entry.proposal;
  for (std::size_t i = 0; i < entry.replicates; ++i) {
    round.strands.push_back(
        {session.fresh_addresses(limits::addresses_per_scramble), entry.length});
  }
  const RoundResult result = session.evaluate(round);
  Shape outputs_only = session.shape();
  outputs_only.slots = outputs_only.outputs;
  Replicates replicates(outputs_only, entry.replicates);
  for (std::size_t i = 0; i < entry.replicates; ++i)
    replicates.add(i, entry.length, result.strands[i]);
  Findings findings = replicates.findings();
  for (std::size_t output = 0; output < outputs_only.outputs; ++output) {
    add_to_error(findings, output,
                 weight_of_missed * reach.missed(output, replicates.tail(output).largest,
                                                 static_cast<double>(replicates.samples())));
  }
  return findings.outputs;
}

void find_errors(std::vector<Entry>& entries, const Search& search) {
  for (Entry& entry : entries) entry.error = 0;
  for (std::size_t output = 0; output < entries.front().pilot.size(); ++output) {
    const auto best = std::min_element(entries.begin(), entries.end(),
                                       [&](const Entry& left, const Entry& right) {
                                         return left.pilot[output].error.value_or(HUGE_VAL) <
                                                right.pilot[output].error.value_or(HUGE_VAL);
                                       })
                          ->pilot[output];
    double size = std::fabs(best.mean);
    // An output whose mean may be zero must not take the choice from the others.
    if (size < 4 * best.error.value_or(HUGE_VAL))
      size = std::max(size, dm_exp(search.log_size(output)));
    if (size == 0) size = best.error.value_or(0);
    if (size == 0 || search.diverges(output)) continue;
    for (Entry& entry : entries) {
      entry.error = std::max(entry.error, entry.pilot[output].error.value_or(size) / size);
    }
  }
}

class Contest {
 public:
  Contest(Session& session, const CoverageCheck& coverage_check, const Prospect& prospect)
      : session_(session),
        coverage_check_(coverage_check),
        prospect_(prospect),
        model_work_(work_in_a_sample(session.model(), session.sample_cost())) {}

  Choice run(const std::vector<Trainer*>& trainers) {
    const std::uint64_t length = std::bit_floor(prospect_.pilot_samples / pilot_replicates);
    std::vector<Entry> wanted = {{nullptr, uniform_proposal(), pilot_replicates, length}};
    for (Trainer* trainer : trainers) {
      if (trainer->has_strayed()) continue;
      if (auto proposal = trainer->proposal())
        wanted.push_back({trainer, std::move(*proposal), pilot_replicates, length});
    }
    if (wanted.size() == 1 && lattice_pilot_length() == 0)
      return {.reason = "training found nothing to adapt to"};
    for (Entry& entry : wanted) enter(std::move(entry));

    // One rate for all of these, since a rate that each had of its own would add to their noise.
    rate_ = std::ranges::min(entries_, {}, &Entry::error).rate();
    std::ranges::stable_sort(entries_, {}, [&](const Entry& entry) { return score(entry); });
    const std::size_t others = entries_.size();
    for (std::size_t i = 0; i < others && lattice_pilot_length() > 0; ++i) try_lattices(i);
    for (int again = 0; again < 2 && others < entries_.size(); ++again) try_again(others);
    return choice(others);
  }

 private:
  void enter(Entry entry) { measure(entries_.emplace_back(std::move(entry))); }

  void measure(Entry& entry) {
    entry.pilot = run_pilot(session_, entry,
                            coverage_check_.reach_of(entry.trainer, entry.proposal.lattice.order));
    for (std::size_t i = 0; i < entry.pilot.size() && !is_weighted(entry.proposal); ++i) {
      if (auto& error = entry.pilot[i].error) *error /= prospect_.uniform_gains[i];
    }
    find_errors(entries_, coverage_check_.search());
  }

  [[nodiscard]] Design design_of(const Round& proposal) const {
    return design_for(proposal, std::min(prospect_.budget, session_.samples_left()),
                      prospect_.has_paths);
  }

  [[nodiscard]] std::uint64_t final_length(const Round& proposal) const {
    return std::bit_floor(std::min(prospect_.samples, session_.samples_left()) /
                          design_of(proposal).count);
  }

  /// 0 if lattices are not tried.
  [[nodiscard]] std::uint64_t lattice_pilot_length() const {
    const std::uint64_t length =
        final_length({.sequence = Sequence::sobol, .lattice = {{1}}}) / lattice_lead;
    return prospect_.most_sparseness > 0 && length >= shortest_lattice_pilot
               ? std::min(length, longest_lattice_pilot)
               : 0;
  }

  /// Behind the proposal of that entry, as long as a higher order may do better.
  void try_lattices(std::size_t base) {
    Trainer* trainer = entries_[base].trainer;
    Round proposal = entries_[base].proposal;
    // Beside a pilot that was too short to tell anything, a lattice's would win by its length.
    const bool is_worthwhile = entries_[base].error < 0.2 && (trainer == nullptr || base == 0);
    if (has_links(proposal) || !is_worthwhile) return;
    const std::size_t axes = session_.shape().axes;
    const std::uint64_t length = lattice_pilot_length();
    // Korobov's transforms go far nearer to the bounds than other points do.
    const Search& search = coverage_check_.search();
    const bool may_go_near =
        !search.is_timid() && !search.has_noisy_end() && axes <= most_korobov_axes;
    for (unsigned order = 0; order <= (may_go_near ? 4 : 0); order += 2) {
      if (sparseness_of(axes, order) > prospect_.most_sparseness) return;
      if (order == 4 && (axes > most_fourth_order_axes || trainer != nullptr ||
                         hoped_score(entries_.back()) > 2 * score(best())))
        return;
      proposal.lattice = lattice_for(axes, order, length, trainer != nullptr);
      proposal.excuses_failures = true;
      enter({trainer, proposal, lattice_replicates, length});
      // Under a budget, the further pilots that this invites cost more than they find.
      if (!prospect_.weighs_work) continue;
      const Entry& sobol = entries_[base];
      entries_.back().gain = sobol.replicate_error() * static_cast<double>(sobol.length) /
                             (entries_.back().replicate_error() * static_cast<double>(length));
    }
  }

  /// Gives a longer pilot to the lattice that may well overtake the best so far.
  void try_again(std::size_t first) {
    Entry& entry = *std::ranges::min_element(std::span(entries_).subspan(first), {},
                                             [&](const Entry& each) { return hoped_score(each); });
    if (entry.measured_rate || &entry == &best() || 3 * hoped_score(entry) > score(best())) return;
    const double earlier = entry.error, growth = double{lattice_lead} / second_lattice_lead;
    entry.length *= lattice_lead / second_lattice_lead;
    entry.proposal.lattice = entry.lattice_for(entry.length);
    measure(entry);
    entry.measured_rate = dm_log(earlier / entry.error) / dm_log(growth);
  }

  [[nodiscard]] const Entry& best() const {
    return *std::ranges::min_element(entries_, {},
                                     [&](const Entry& entry) { return score(entry); });
  }

  [[nodiscard]] double score(const Entry& entry) const {
    if (has_lattice(entry.proposal) && entry.rate() < least_lattice_rate) return HUGE_VAL;
    return score_at(entry, has_lattice(entry.proposal) ? entry.rate() : rate_);
  }
  [[nodiscard]] double hoped_score(const Entry& entry) const {
    return score_at(entry, entry.hoped_rate());
  }

  /// The error that its measurement can expect, with a handicap for what is slow or unsure.
  [[nodiscard]] double score_at(const Entry& entry, double rate) const {
    const Round& proposal = entry.proposal;
    const auto count = static_cast<double>(design_of(proposal).count);
    double growth = static_cast<double>(std::min(prospect_.samples, session_.samples_left())) /
                    count / static_cast<double>(entry.length);
    if (const double most = double{longest_good_lattice} / static_cast<double>(entry.length);
        has_lattice(proposal) && growth > most)
      growth = most * dm_pow(growth / most, 0.5 / rate);
    if (prospect_.weighs_work) growth /= 1 + work_of(proposal, session_.shape().axes) / model_work_;
    // The error of a lattice's few replicates has been doubled already.
    const double handicap = has_lattice(proposal)   ? lattice_handicap / 2
                            : has_links(proposal)   ? 1.3
                            : is_weighted(proposal) ? 1.1
                                                    : 1;
    return handicap * entry.replicate_error() * dm_pow(growth, -rate) / std::sqrt(count);
  }

  /// The entries after the first `others` are lattices.
  [[nodiscard]] Choice choice(std::size_t others) const {
    const Entry& winner = best();
    std::vector<std::string> errors;
    for (const Entry& entry : std::span(entries_).first(others))
      errors.push_back(fmt::format("{} {:.2g}", entry.name(), entry.error));
    Choice choice{winner.trainer, winner.proposal,
                  fmt::format("pilots of {} samples had the relative errors {}",
                              entries_.front().length * pilot_replicates, fmt::join(errors, ", "))};
    const std::span<const Entry> lattices = std::span(entries_).subspan(others);
    if (has_lattice(winner.proposal)) {
      choice.reason += fmt::format("; {} samples of a lattice of {} had {:.2g}",
                                   winner.length * winner.replicates, winner.name(), winner.error);
      choice.proposal.lattice = winner.lattice_for(final_length(winner.proposal));
    }
    for (const Entry& entry : std::span(entries_).first(others)) {
      if (entry.trainer != winner.trainer && score(entry) > outclassing * score(entries_.front()))
        choice.outclassed.push_back(entry.trainer);
    }
    choice.is_training_outclassed =
        winner.trainer == nullptr && score(entries_.front()) > lattice_outclassing * score(winner);
    choice.are_lattices_outclassed = std::ranges::all_of(lattices, [&](const Entry& entry) {
      return score(entry) > lattice_outclassing * score(winner);
    });
    return choice;
  }

  Session& session_;
  const CoverageCheck& coverage_check_;
  const Prospect& prospect_;
  double model_work_;
  std::vector<Entry> entries_;
  double rate_ = 0.5;
};

}  // namespace

CoverageCheck::CoverageCheck(const Search& search, const std::vector<Trainer*>& trainers,
                             const Shape& shape)
    : search_(search) {
  for (const Trainer* trainer : trainers)
    training_points_.push_back(trainer->reference_points(shape));
}

Reach CoverageCheck::reach_of(const Trainer* trainer, unsigned lattice_order) const {
  Reach reach(search_.reference_points().outputs());
  const auto add = [&](const ReferencePoints& reference_points) {
    const PointBlocks& values = reference_points.points();
    std::vector<double> densities = trainer == nullptr
                                        ? std::vector<double>(reference_points.size())
                                        : trainer->log_densities(values);
    if (lattice_order > 0) {
      const auto places = trainer == nullptr ? std::nullopt : trainer->unmapped(values);
      add_lattice_densities(lattice_order, places ? *places : search_.own_space().in_cube(values),
                            densities);
    }
    reach.add(reference_points, densities);
  };
  add(search_.reference_points());
  for (const ReferencePoints& reference_points : training_points_) add(reference_points);
  for (std::size_t output = 0; output < search_.reference_points().outputs(); ++output) {
    if (search_.diverges(output)) reach.forget(output);
  }
  return reach;
}

Choice choose_by_pilot_runs(Session& session, const std::vector<Trainer*>& trainers,
                            const CoverageCheck& coverage_check, const Prospect& prospect) {
  return Contest(session, coverage_check, prospect).run(trainers);
}

}  // namespace dicemill
