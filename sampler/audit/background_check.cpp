#include "sampler/audit/background_check.hpp"

#include "common/base/os/signals.hpp"

namespace dicemill {

void BackgroundCheck::ask(std::shared_ptr<const std::string> round, Range range) {
  const SignalBlock block;
  answer_ = std::async(std::launch::async, [this, round = std::move(round), range] {
    try {
      return compute(round, range);
    } catch (const std::exception& error) {
      return Answer{.trouble = error.what()};
    }
  });
}

std::optional<BackgroundCheck::Answer> BackgroundCheck::answer(Duration timeout) {
  if (answer_.wait_for(timeout) != std::future_status::ready) return std::nullopt;
  return answer_.get();
}

BackgroundCheck::Answer BackgroundCheck::compute(const std::shared_ptr<const std::string>& round,
                                                 Range range) {
  if (!executor_.has_model()) executor_.load(compiled_.build_for_this_cpu());
  const TimePoint start = Clock::now();
  const bool is_known = std::exchange(round_, round) == round;
  return {.reply = executor_.compute(is_known ? std::string_view() : *round, range),
          .seconds = in_seconds(Clock::now() - start)};
}

}  // namespace dicemill
