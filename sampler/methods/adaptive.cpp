#include "sampler/methods/adaptive.hpp"

#include <algorithm>
#include <memory>

#include "sampler/methods/contest.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/methods/singularity.hpp"

namespace dicemill {
namespace {

/// The first stage only measures, so that a slow model has an estimate early.
constexpr std::uint64_t first_stage_end = 512;
constexpr std::uint64_t stage_growth = 8;
constexpr std::uint64_t least_training = 256;
/// Where uniform samples miss most of a model, less than this may well have missed a part of it.
constexpr std::uint64_t thorough_training = 1 << 15;
/// More than this teaches a good proposal nothing, and a poor one little.
constexpr std::uint64_t enough_training = 1 << 18;
constexpr std::uint64_t most_training = 1 << 21;

class Stages {
 public:
  Stages(Session& session, const std::vector<Trainer*>& trainers)
      : session_(session),
        trainers_(trainers),
        is_auto_(trainers.size() > 1),
        measurement_(std::make_unique<Measurement>(session, uniform_proposal())) {}

  void run() {
    explain({nullptr, "the run ended before any training"});
    std::uint64_t scale = first_stage_end;
    while (measure_until(scale)) {
      // A next stage that the budget would cut short is not worth its training: merge it into this.
      const std::uint64_t left = session_.samples_left();
      const bool is_last = left < scale * stage_growth * stage_growth;
      const std::uint64_t training = std::min(is_last ? left / 10 : scale, most_training);
      const bool is_worthwhile =
          training >= std::max(least_training, scale / 2) || training == most_training;
      if (is_worthwhile && !is_trained_) adapt(training, is_last);
      scale = std::max(scale, training) * stage_growth;
    }
  }

 private:
  /// Returns false once the budget is spent.
  bool measure_until(std::uint64_t spent) {
    while (session_.samples_spent() < spent || measurement_->samples() == 0) {
      if (!measurement_->extend()) return false;
      Findings findings = measurement_->findings();
      findings.is_provisional = is_provisional_;
      for (const std::size_t output : singular_) findings.outputs[output].is_carried_by_few = true;
      session_.report(std::move(findings));
    }
    return true;
  }

  /// A method that was asked for by name keeps it, even where its proposal is left uniform.
  void explain(const Choice& choice) {
    if (choice.winner != nullptr) return session_.explain(choice.winner->name(), choice.reason);
    if (is_auto_) return session_.explain("sobol", choice.reason);
    session_.explain(trainers_.front()->name(), "the points were left uniform: " + choice.reason);
  }

  /// What one trainer leaves, the next may spend.
  void train(std::uint64_t samples) {
    const std::uint64_t end = session_.samples_spent() + samples;
    std::uint64_t appetites = 0;
    for (const Trainer* trainer : trainers_) appetites += trainer->appetite();
    for (std::size_t i = trainers_.size(); i-- > 0;) {
      Trainer& trainer = *trainers_[i];
      trainer.train(session_, (end - session_.samples_spent()) * trainer.appetite() / appetites);
      appetites -= trainer.appetite();
    }
  }

  void adapt(std::uint64_t training, bool is_last) {
    train(training);
    const Choice choice =
        hold_contest(session_, trainers_, std::min(training / 4, enough_training));
    explain(choice);

    // Uniform samples so far are worth keeping, unless a fresh start fits the budget better.
    const bool starts_anew = choice.winner != nullptr || !is_uniform_ ||
                             (is_last && measurement_->samples() < session_.samples_left() / 16);
    is_uniform_ = choice.winner == nullptr;
    if (starts_anew) {
      measurement_ = std::make_unique<Measurement>(
          session_, is_uniform_ ? uniform_proposal() : *choice.winner->proposal(),
          session_.samples_spent() / 4);
    }
    is_provisional_ = !is_last && training < thorough_training &&
                      share_out_of_reach(nullptr, trainers_, training / 16) > 0.1;
    const auto is_worse = [](const Trainer* left, const Trainer* right) {
      return left->efficiency() < right->efficiency();
    };
    const Trainer& best = **std::max_element(trainers_.begin(), trainers_.end(), is_worse);
    singular_.clear();
    for (std::size_t output = 0; output < session_.shape().outputs; ++output) {
      if (looks_singular(best.last_lesson(), output)) singular_.push_back(output);
    }
    is_trained_ =
        training == most_training || (training >= enough_training && best.efficiency() > 0.25);
    if (training >= thorough_training && choice.winner != nullptr) {
      for (const Trainer* loser : choice.outclassed) std::erase(trainers_, loser);
    }
  }

  Session& session_;
  std::vector<Trainer*> trainers_;
  bool is_auto_;
  std::unique_ptr<Measurement> measurement_;
  std::vector<std::size_t> singular_;
  bool is_uniform_ = true;
  bool is_provisional_ = false;
  bool is_trained_ = false;
};

}  // namespace

void sample_adaptively(Session& session, const std::vector<Trainer*>& trainers) {
  Stages(session, trainers).run();
}

}  // namespace dicemill
