#include "sampler/rounds/local_rounds.hpp"

#include <cmath>

#include "common/protocol/host.hpp"
#include "kernels/round.hpp"

namespace dicemill {
namespace {

constexpr double quick_round_seconds = 0.05;
constexpr std::chrono::milliseconds patience_with_round{250};
/// Before any is measured. It admits the first rounds of the built-in methods.
constexpr double first_seconds_per_sample = 1e-5;
/// A round that takes this long tells its samples' time well.
constexpr double measurable_seconds = 2e-3;

}  // namespace

LocalRounds::LocalRounds(const FarmAccess& access)
    : access_(access),
      executor_(std::in_place, access.program, access.devices.threads),
      seconds_per_sample_(first_seconds_per_sample) {}

void LocalRounds::use(const CompiledModel& compiled, RoundSource& farm) {
  compiled_ = &compiled;
  farm_ = &farm;
}

void LocalRounds::start(const Round& round, const std::vector<Range>& done, RoundUse use) {
  const double expected = seconds_per_sample_ * static_cast<double>(round.samples());
  ready_ = done.empty() && expected < quick_round_seconds ? compute(round) : std::nullopt;
  if (!ready_) farm_->start(round, done, use);
}

std::optional<Delivery> LocalRounds::next(std::chrono::milliseconds timeout) {
  return ready_ ? std::exchange(ready_, std::nullopt) : farm_->next(timeout);
}

std::optional<Delivery> LocalRounds::compute(const Round& round) {
  if (!executor_) executor_.emplace(access_.program, access_.devices.threads);
  const VariantFiles files =
      is_loaded_ ? VariantFiles() : compiled_->build_for_this_cpu(access_.devices.cpu_level);
  const Range all{0, round.samples()};
  std::optional<std::string> reply;
  double seconds = HUGE_VAL;
  try {
    if (!files.empty()) executor_->load(files);
    is_loaded_ = true;
    const TimePoint start = Clock::now();
    reply = executor_->compute(encode(round), all, patience_with_round);
    seconds = in_seconds(Clock::now() - start);
  } catch (const Error&) {
    // The farm will find the sample that is to blame, and say so.
  }
  if (all.size() >= largest_round_ || seconds > measurable_seconds) {
    seconds_per_sample_ = seconds / static_cast<double>(all.size());
    largest_round_ = reply ? all.size() : 0;
  }
  if (reply) return Delivery{all, std::move(*reply), host_name(), "cpu", seconds};
  executor_.reset();
  is_loaded_ = false;
  return std::nullopt;
}

}  // namespace dicemill
