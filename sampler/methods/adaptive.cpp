#include "sampler/methods/adaptive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "common/base/limits.hpp"
#include "sampler/estimates/deviations.hpp"
#include "sampler/methods/lattices.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/methods/pilot_runs.hpp"
#include "sampler/search/looks.hpp"

namespace dicemill {
namespace {

/// The first samples only measure, so that a slow model has an estimate early.
constexpr std::uint64_t early_samples = 256;
constexpr std::uint64_t first_training = 512;
constexpr std::uint64_t stage_growth = 8;
constexpr std::uint64_t growth_of_a_measurement = 3;
constexpr std::uint64_t least_training = 256;
/// After this much, a proposal that is far behind will not catch up.
constexpr std::uint64_t thorough_training = 1 << 15;
/// More than this teaches a good proposal nothing, and a poor one little.
constexpr std::uint64_t enough_training = 1 << 18;
constexpr std::uint64_t most_training = 1 << 21;
constexpr int most_full_trainings = 3;
/// A model with this many looks needs no estimate after each of its first rounds.
constexpr std::uint64_t cheap_looks = 1 << 14;
/// A mixture's weights vary by at least about this much, and it gains little from even points.
constexpr double best_of_a_mixture = 0.1;
/// A tail counts as endless only after this many times the search's looks.
constexpr std::uint64_t looks_for_a_tail = 16;

class Stages {
 public:
  Stages(Session& session, Search& search, const Means& means)
      : session_(session),
        search_(search),
        trainers_(means.trainers),
        is_auto_(means.trainers.size() > 1),
        name_(means.trainers.empty() ? "lattice" : means.trainers.front()->name()),
        tries_lattices_(means.tries_lattices && session.shape().axes <= most_lattice_axes) {
    const Round proposal{.sequence = means.sequence};
    measurement_ = std::make_unique<Measurement>(
        session, proposal, design_for(proposal, session.samples_left(), has_paths()));
    if (!trainers_.empty() || means.tries_lattices) {
      explain({.reason = trainers_.empty() && !tries_lattices_
                             ? fmt::format("a lattice has at most {} axes", most_lattice_axes)
                             : "the run ended before any training"});
    }
  }

  void run() {
    std::uint64_t scale = first_training;
    for (std::uint64_t end = scale; measure(end);) {
      scale = std::max(scale, std::min(search_.looks_wanted() / 64, 8 * first_training));
      // A next stage that the budget would cut short is not worth its training: merge it into this.
      const std::uint64_t left = session_.samples_left();
      const bool is_last =
          left < scale * stage_growth * stage_growth || left < 64 * search_.looks_wanted();
      const std::uint64_t training = std::min(is_last ? left / 10 : scale, most_training);
      const bool is_worthwhile =
          training >= std::max(least_training, scale / 2) || training == most_training;
      const bool trains =
          !trainers_.empty() && ((!is_trained_ && !suits_sobol()) || wants_training());
      scale = std::min(std::max(scale, training), limits::samples) * stage_growth;
      const std::uint64_t horizon = std::max({scale * patience(), search_.looks_wanted(),
                                              growth_of_a_measurement * measurement_->samples()});
      const bool was_lattice = has_lattice(measurement_->proposal());
      if (is_worthwhile && (trains || tries_lattices_) && !is_fitted_well())
        adapt(training, trains, is_last ? left : horizon, is_last);
      // A newly trained proposal is soon trained again. Otherwise that can wait.
      const bool is_settled =
          was_lattice || has_lattice(measurement_->proposal()) ||
          (weighs_work() && is_uniform() && measurement_->samples() >= fewest_samples());
      end = is_settled && !is_last ? horizon : scale * patience();
    }
  }

 private:
  /// Until the measurement has this many samples, and as many as it needs to end the run, or until
  /// the search has found something new. Returns false once the budget is spent.
  bool measure(std::uint64_t samples) {
    const std::uint64_t end =
        measurement_->samples() < samples ? samples : measurement_->samples() + samples / 2;
    do {
      if (measurement_->samples() >= early_samples && search_.is_due()) {
        search_with([&] { search_.run(); });
        report();
        if (!trainers_.empty() && is_uniform() && search_.needs_adapting()) return true;
      }
      const bool is_cheap = search_.looks_wanted() >= cheap_looks;
      if (is_cheap) measurement_->hurry_to(search_.is_due() ? early_samples : fewest_samples());
      if (!measurement_->extend()) return false;
      follow_outliers();
      report();
      const std::uint64_t enough =
          std::max(fewest_samples(), std::min(end / patience(), stage_growth * most_training) / 8);
      if (measurement_->samples() >= enough && wants_training()) return true;
    } while (measurement_->samples() < std::max(end, fewest_samples()));
    return true;
  }

  template <typename Step>
  void search_with(const Step& step) {
    const std::size_t known = search_.peaks().size();
    step();
    measurement_->check_against(
        CoverageCheck(search_, trainers_, session_.shape()).reach_of(winner_, lattice_order()));
    is_trained_ = is_trained_ && search_.peaks().size() == known;
  }

  /// A measurement takes more samples than the search did, and so may be the first to touch a peak.
  /// A mixture's heavy samples are followed in its training.
  void follow_outliers() {
    if (!search_.has_run() || measurement_->has_mixture() ||
        measurement_->samples() < follow_from_ || measurement_->samples() < fewest_samples()) {
      return;
    }
    std::size_t followed = 0;
    for (std::size_t output = 0; output < session_.shape().outputs && followed < 4; ++output) {
      if (!measurement_->has_outlier(output) || search_.diverges(output)) continue;
      ++followed;
      follow_from_ = 2 * measurement_->samples();
      const std::vector<double> place = measurement_->place_of_largest(output);
      if (!place.empty()) search_with([&] { search_.follow(place, output); });
    }
  }

  /// Whether the aim is an error for the least work, and not the least error for a number of
  /// samples.
  [[nodiscard]] bool weighs_work() const { return session_.samples_left() > remote_budget; }

  /// A training sample takes far longer than a cheap one that is only summed. Training a mixture
  /// gains the less the better that is already.
  [[nodiscard]] std::uint64_t patience() const {
    if (winner_ == nullptr || !measurement_->has_mixture())
      return weighs_work() && search_.looks_wanted() >= most_looks / 4 ? 4 : 1;
    return std::clamp<std::uint64_t>(static_cast<std::uint64_t>(16 * winner_->efficiency()), 1, 4);
  }

  /// No number of samples makes up for what the proposal does not reach.
  [[nodiscard]] bool wants_training() const {
    return !trainers_.empty() && full_trainings_ < most_full_trainings &&
           measurement_->is_held_back();
  }

  /// Sobol points gain so much on a path that only a rare event repays a training.
  [[nodiscard]] bool suits_sobol() const {
    if (!is_auto_ || !has_paths() || !is_uniform()) return false;
    // A small budget has no search.
    return search_.has_run() ? !search_.needs_adapting() : has_relative_errors_under(0.1);
  }

  [[nodiscard]] bool has_paths() const {
    return 2 * search_.normal_space().steered_axes() < search_.normal_space().axes();
  }

  /// On a small budget, training cannot make up for the loss of the control variates.
  [[nodiscard]] bool is_fitted_well() const {
    return session_.samples_spent() + session_.samples_left() <= small_budget &&
           !wants_training() && std::ranges::min(measurement_->gains_of_controls()) > 2;
  }

  [[nodiscard]] bool is_uniform() const { return !is_weighted(measurement_->proposal()); }
  [[nodiscard]] unsigned lattice_order() const { return measurement_->proposal().lattice.order; }

  /// Uniform samples are the looks themselves. Others are checked against the search's.
  [[nodiscard]] std::uint64_t looks_for(const Round& proposal) const {
    return search_.looks_wanted() / (is_weighted(proposal) ? 32 : 1);
  }

  /// A lattice's error is so small that what is rare matters to it even if it is not large. So it
  /// must look as closely everywhere, as far as its budget lets it.
  [[nodiscard]] std::uint64_t fewest_samples() const {
    if (!has_lattice(measurement_->proposal())) return looks_for(measurement_->proposal());
    const double wanted = static_cast<double>(search_.looks_wanted()) *
                          sparseness_of(session_.shape().axes, lattice_order());
    return std::min(static_cast<std::uint64_t>(wanted),
                    (measurement_->samples() + session_.samples_left()) / 2);
  }

  void report() {
    Findings findings = measurement_->findings();
    findings.is_provisional = search_.is_first_due() || measurement_->samples() < fewest_samples();
    for (std::size_t output = 0; output < findings.outputs.size(); ++output) {
      const double pole_index = search_.pole_index(output, lattice_order() == 0);
      if (winner_ == nullptr && findings.outputs[output].error && pole_index > 0)
        add_to_error(findings, output,
                     measurement_->mass_of_pole(output, findings.outputs[output].mean, pole_index));
      for (const GrowingEnd& end : search_.growing_ends(output)) {
        if (!measurement_->is_controlled(output))
          raise_error(findings, output, measurement_->error_from(end));
      }
      if (search_.diverges(output) || !measurement_->has_endless_tail(output)) continue;
      findings.outputs[output].is_carried_by_few = true;
      findings.outputs[output].error.reset();
      if (measurement_->samples() < looks_for_a_tail * search_.looks_wanted()) continue;
      findings.obstacles.push_back(endless_tail(output));
    }
    search_.amend(findings, is_uniform() ? measurement_->samples() : 0);
    if (has_lattice(measurement_->proposal())) {
      const double sparseness = sparseness_of(session_.shape().axes, lattice_order());
      findings.blind_spot = std::clamp(3 * sparseness / static_cast<double>(findings.samples),
                                       findings.blind_spot, 1.0);
    }
    session_.report(std::move(findings));
  }

  [[nodiscard]] Obstacle endless_tail(std::size_t output) const {
    const std::string sign = "its largest samples grow as fast as their number";
    if (session_.shape().axes == 0) {
      return {output, true,
              "diverges in the model's own draws, or has a tail too heavy to sample: " + sign +
                  "; look for a division by a draw"};
    }
    const std::string where = search_.where_heaviest(output);
    return {output, false,
            fmt::format("{}, so it diverges, or has a tail that this method cannot reach; look "
                        "{}{}at the model's own draws{}",
                        sign, where.empty() ? "" : "near " + where, where.empty() ? "" : " and ",
                        is_auto_ ? "" : ", or try --method auto")};
  }

  /// A method that was asked for by name keeps it, even where its proposal is left uniform.
  void explain(const Choice& choice) {
    if (has_lattice(choice.proposal)) return session_.explain("lattice", choice.reason);
    if (choice.winner != nullptr) return session_.explain(choice.winner->name(), choice.reason);
    if (is_auto_) return session_.explain("sobol", choice.reason);
    session_.explain(name_, "the points were left uniform: " + choice.reason);
  }

  /// Whether the measurement does better already than a mixture could.
  [[nodiscard]] bool is_beyond_a_mixture() const {
    const double work = work_in_a_sample(session_.model(), session_.sample_cost());
    const double slowness =
        weighs_work() ? 1 + 100 * static_cast<double>(session_.shape().axes) / work : 1;
    return has_relative_errors_under(
        best_of_a_mixture * std::sqrt(slowness / static_cast<double>(measurement_->samples())));
  }

  [[nodiscard]] bool has_relative_errors_under(double most) const {
    return std::ranges::all_of(measurement_->findings().outputs, [&](const OutputEstimate& each) {
      return !each.is_carried_by_few && each.error.value_or(HUGE_VAL) < most * std::fabs(each.mean);
    });
  }

  /// What one trainer leaves, the next may spend.
  void train(std::uint64_t samples) {
    std::uint64_t end = session_.samples_spent() + samples;
    std::uint64_t shares = 0;
    for (const Trainer* trainer : trainers_) shares += trainer->budget_share();
    for (std::size_t i = trainers_.size(); i-- > 0;) {
      Trainer& trainer = *trainers_[i];
      const std::uint64_t left = end - std::min(end, session_.samples_spent());
      const std::uint64_t own = left * trainer.budget_share() / shares;
      if (is_auto_ && trainer.is_slow() && winner_ != &trainer && is_beyond_a_mixture()) {
        end -= own;
      } else {
        const bool is_cheap = weighs_work() && !trainer.is_slow() && search_.is_seen_uniformly();
        trainer.train(session_, is_cheap ? samples : own);
      }
      shares -= trainer.budget_share();
    }
  }

  /// Chooses the proposal for about so many next samples, after a training if it `trains`.
  void adapt(std::uint64_t training, bool trains, std::uint64_t samples, bool is_last) {
    search_.look_again();
    if (trains) train(training);
    full_trainings_ += trains && training == most_training ? 1 : 0;
    const CoverageCheck coverage_check(search_, trainers_, session_.shape());
    // A lattice must take at least as many samples as the looks, where a first map may need far
    // fewer.
    const bool has_measured = measurement_->samples() >= fewest_samples();
    const bool tries_lattices =
        tries_lattices_ &&
        (is_last || (has_measured && (is_uniform() || training >= thorough_training)));
    const double affordable =
        is_last ? HUGE_VAL
                : 2 * static_cast<double>(samples) /
                      static_cast<double>(std::max<std::uint64_t>(search_.looks_wanted(), 1));
    Prospect prospect{.pilot_samples = std::min(training / 4, enough_training),
                      .samples = samples,
                      .budget = is_last ? samples : limits::samples,
                      .most_sparseness = tries_lattices ? affordable : 0,
                      .weighs_work = weighs_work(),
                      .has_paths = has_paths(),
                      .uniform_gains = measurement_->gains_of_controls()};
    // The samples so far would be lost.
    if (weighs_work() && is_uniform() && has_measured) {
      for (double& gain : prospect.uniform_gains) gain *= 1.5;
    }
    const Choice choice = choose_by_pilot_runs(session_, trainers_, coverage_check, prospect);
    explain(choice);
    const bool has_gaps = trains && choice.winner != nullptr &&
                          search_.find_gaps(choice.winner->coverage(session_.shape().outputs),
                                            choice.winner->heavy_samples());
    // Where gaps were found, as much again may lie beyond them. So they count as missed even
    // though they are filled now, until a later training leaves none.
    Reach reach = coverage_check.reach_of(choice.winner, choice.proposal.lattice.order);
    Round proposal = choice.proposal;
    if (has_gaps) {
      choice.winner->take_in_peaks();
      if (has_links(proposal)) proposal = *choice.winner->proposal();
    }

    // The samples so far are worth keeping, unless a fresh start fits the budget better.
    const bool is_same = choice.winner == winner_ && (winner_ == nullptr || !trains) &&
                         !has_lattice(proposal) && !has_lattice(measurement_->proposal());
    winner_ = choice.winner;
    if (!is_same || (is_last && measurement_->samples() < session_.samples_left() / 16)) {
      const std::uint64_t left = session_.samples_left();
      const Design design = design_for(
          proposal, has_lattice(proposal) && !is_last ? limits::samples : left, has_paths());
      const std::uint64_t first_samples = std::max(training / 2, looks_for(proposal));
      measurement_ =
          std::make_unique<Measurement>(session_, std::move(proposal), design, first_samples);
    }
    if (trains || !is_same) measurement_->check_against(std::move(reach));
    if (trains) is_trained_ = has_learnt_enough(training) || choice.is_training_outclassed;
    if (training >= thorough_training) {
      // Until every order has had its turn, the next may yet win.
      tries_lattices_ &= !choice.are_lattices_outclassed ||
                         prospect.most_sparseness <
                             sparseness_of(std::min(session_.shape().axes, most_korobov_axes), 2);
      if (winner_ != nullptr) {
        // A map in many dimensions is late to learn, and its training is quick.
        for (const Trainer* loser : choice.outclassed) {
          if (loser != nullptr && (loser->is_slow() || training >= enough_training))
            std::erase(trainers_, loser);
        }
      }
    }
  }

  [[nodiscard]] bool has_learnt_enough(std::uint64_t training) const {
    const auto is_good = [](const Trainer* trainer) { return trainer->efficiency() > 0.25; };
    return training == most_training ||
           (training >= enough_training && std::ranges::any_of(trainers_, is_good));
  }

  Session& session_;
  Search& search_;
  std::vector<Trainer*> trainers_;
  bool is_auto_;
  /// Of the method, if one was asked for.
  std::string name_;
  bool tries_lattices_;
  std::unique_ptr<Measurement> measurement_;
  /// Whose proposal the measurement has, if anyone's.
  const Trainer* winner_ = nullptr;
  bool is_trained_ = false;
  int full_trainings_ = 0;
  std::uint64_t follow_from_ = 0;
};

}  // namespace

void sample_in_stages(Session& session, Search& search, const Means& means) {
  Stages(session, search, means).run();
}

}  // namespace dicemill
