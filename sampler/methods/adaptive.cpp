#include "sampler/methods/adaptive.hpp"

#include <algorithm>
#include <bit>

#include "sampler/methods/contest.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/methods/weights.hpp"

namespace dicemill {
namespace {

/// The first stage only measures, so that a slow model has an estimate early.
constexpr std::uint64_t first_stage_end = 512;
constexpr std::uint64_t stage_growth = 8;
constexpr std::uint64_t smallest_lesson = 128;
/// More than this teaches a good proposal nothing, and a poor one little.
constexpr std::uint64_t enough_training = 1 << 18;
constexpr std::uint64_t most_training = 1 << 21;

/// Takes many small steps while the goal is far off, and then few large ones.
void train(Session& session, Trainer& trainer, std::uint64_t budget) {
  const std::uint64_t largest = largest_lesson(session.shape());
  std::uint64_t samples = std::max(std::bit_floor(budget / 16), smallest_lesson);
  while (budget >= smallest_lesson) {
    samples = std::min({samples, std::bit_floor(budget), largest});
    if (samples * 4 <= trainer.last_lesson().size()) return;  // it would only add noise
    trainer.step(session, samples);
    budget -= samples;
    if (!trainer.is_far_off()) samples *= 2;
  }
}

bool is_good(const Trainer& trainer) {
  const Lesson& lesson = trainer.last_lesson();
  return effective_count(lesson.weights) > static_cast<double>(lesson.size()) / 4;
}

}  // namespace

void sample_adaptively(Session& session, const std::vector<std::unique_ptr<Trainer>>& trainers) {
  auto measurement = std::make_unique<Measurement>(session, Round{});
  const auto measure_until = [&](std::uint64_t spent) {
    while (session.samples_spent() < spent && measurement->extend()) {
      session.report(measurement->findings());
    }
  };
  session.explain("vegas", "the run ended before any training");
  measure_until(first_stage_end);

  bool is_uniform = true;
  for (std::uint64_t scale = first_stage_end;; scale *= stage_growth) {
    // A stage that the budget would cut short is not worth its training: merge it into this one.
    const std::uint64_t left = session.samples_left();
    const bool is_last = left < scale * stage_growth * stage_growth;
    const std::uint64_t training = std::min(is_last ? left / 10 : scale, most_training);
    if (training < 2 * smallest_lesson) break;
    for (const auto& trainer : trainers) train(session, *trainer, training / trainers.size());

    const Choice choice = hold_contest(session, trainers, std::min(training / 4, enough_training));
    session.explain("vegas", choice.reason);
    if (choice.winner != nullptr || !is_uniform) {
      is_uniform = choice.winner == nullptr;
      measurement.reset();
      measurement = std::make_unique<Measurement>(
          session, is_uniform ? Round{} : *choice.winner->proposal(), session.samples_spent() / 4);
    }
    const bool is_trained = training >= enough_training && is_good(*trainers.front());
    if (is_last || is_trained || training == most_training) break;
    measure_until(scale * stage_growth);
  }
  measure_until(session.samples_spent() + session.samples_left());
}

}  // namespace dicemill
