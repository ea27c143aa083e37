#include "common/client/service_link.hpp"

#include <utility>

namespace dicemill {
namespace {

using namespace std::chrono_literals;

constexpr const char* no_service =
    "the farm has no sampler service; whoever keeps the farm starts one with `dicemill sampler "
    "--farm @submit.token`";

}  // namespace

ServiceLink::ServiceLink(const Token& token, Options options)
    : options_(std::move(options)),
      link_(network_, token, {.role = token.role == Role::submit ? Role::submit : Role::watch}) {
  link_.join();
  if (link_.welcome().version == first_release) {
    throw Error(
        "{}", describe_version_gap("the broker", first_release, "this machine", DICEMILL_VERSION));
  }
}

wire::Answer ServiceLink::call(wire::Call call) {
  call.call = ++last_call_;
  unanswered_ = 0;
  const wire::Message message = std::move(call);
  const TimePoint start = Clock::now();
  for (Duration patience = 1s;;) {
    if (link_.joined() && !link_.is_sending()) {
      link_.send(message);
      ++unanswered_;
    }
    auto answer = listen(Clock::now() + (link_.joined() ? patience : 100ms));
    if (answer && !answer->is_unserved) {
      was_served_ = true;
      trouble_.clear();
      if (answer->is_mistake) throw InputError("{}", answer->error);
      if (!answer->error.empty()) throw Error("{}", answer->error);
      return std::move(*answer);
    }
    if (answer) {
      --unanswered_;
      note_trouble(no_service);
      pause(100ms);
    } else if (link_.joined()) {
      was_served_ = true;  // or the broker would have said otherwise
      patience = std::min<Duration>(2 * patience, 8s);
    }
    if (!options_.waits_for_good && Clock::now() - start > (was_served_ ? 60s : 3s)) {
      throw Unanswered(
          "{}", trouble_.empty() ? "the sampler service does not answer; see its log" : trouble_);
    }
  }
}

void ServiceLink::pause(Duration time) {
  for (const TimePoint end = Clock::now() + time; listen(end);) {
  }
}

std::optional<wire::Answer> ServiceLink::listen(TimePoint deadline) {
  while (true) {
    while (auto event = link_.next()) {
      auto* message = std::get_if<wire::Message>(&*event);
      if (message == nullptr) {
        note_trouble(std::get<BrokerLink::Trouble>(*event).text);
        return std::nullopt;
      }
      auto* answer = std::get_if<wire::Answer>(message);
      if (answer != nullptr && answer->call == last_call_) return std::move(*answer);
    }
    if (options_.keep_going && !options_.keep_going()) throw Interrupted("it was interrupted");
    if (Clock::now() >= deadline) return std::nullopt;
    Waiting waiting;
    link_.add_to(waiting);
    waiting.until(std::min(deadline, Clock::now() + 100ms));
    waiting.wait();
  }
}

void ServiceLink::note_trouble(const std::string& text) {
  if (text != std::exchange(trouble_, text) && (was_served_ || options_.waits_for_good))
    options_.tell(text + "; trying again");
}

}  // namespace dicemill
