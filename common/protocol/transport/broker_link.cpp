#include "common/protocol/transport/broker_link.hpp"

#include <sodium.h>

#include <cstdlib>
#include <utility>

#include "common/protocol/host.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

// One handshake also fails if the broker stops in the middle of it.
constexpr int handshakes_to_be_sure = 3;

double load_average() {
  double load = 0;
  return getloadavg(&load, 1) == 1 ? load : 0;
}

Duration bounded(std::uint64_t milliseconds) {
  return std::chrono::milliseconds(std::clamp<std::uint64_t>(milliseconds, 10, 3'600'000));
}

}  // namespace

BrokerLink::BrokerLink(Network& network, Token token, wire::Hello hello)
    : network_(network),
      token_(std::move(token)),
      where_(token_.address.is_private() ? "the private broker"
                                         : "the broker at " + token_.address.text()),
      hello_(std::move(hello)) {
  hello_.streams = true;
  hello_.version = DICEMILL_VERSION;
  if (hello_.role == Role::submit) hello_.person = user_name();
  if (hello_.instance == 0) randombytes_buf(&hello_.instance, sizeof hello_.instance);
}

BrokerLink::~BrokerLink() {
  if (!joined_ || !dialer_) return;
  dialer_->send(wire::encode(wire::Goodbye{}));
  dialer_->linger();
}

void BrokerLink::join() {
  const TimePoint start = Clock::now();
  while (true) {
    while (next()) {
      if (joined_) return;
    }
    // A closed port answers at once; a second more lets a broker that is just starting come up.
    // A submitted job has nobody to tell, and waits for as long as it takes.
    const TimePoint end =
        token_.address == Address::of_relay() ? TimePoint::max() : start + (unreachable_ ? 1s : 5s);
    if (Clock::now() >= end) {
      throw Error("{}; is `dicemill broker` running there, and can this machine reach it?",
                  trouble_.empty() ? where_ + " does not answer" : trouble_);
    }
    Waiting waiting;
    add_to(waiting);
    waiting.until(end);
    waiting.wait();
  }
}

wire::Message BrokerLink::await() {
  while (true) {
    if (auto event = next()) {
      if (auto* message = std::get_if<wire::Message>(&*event)) return std::move(*message);
      throw Error("{}", std::get<Trouble>(*event).text);
    }
    Waiting waiting;
    add_to(waiting);
    waiting.wait();
  }
}

void BrokerLink::restart() { hang_up(trouble_, Clock::now()); }

std::optional<BrokerLink::Event> BrokerLink::next() {
  const TimePoint now = Clock::now();
  // If this process was stopped, the silence is not the broker's.
  if (now - std::exchange(last_turn_, now) > timeout_ / 2) heard_ = now;

  if (!dialer_) {
    if (now < redial_at_) return std::nullopt;
    dialer_.emplace(network_, token_, Port::control).send(wire::encode(hello_));
    heard_ = now;
  }
  if (now >= next_heartbeat_) {
    send(wire::Heartbeat{load_average()});
    next_heartbeat_ = now + heartbeat_;
  }
  if (outflow_ && now >= outflow_->deadline()) outflow_->flush(now);
  for (check_outflow(); dialer_; check_outflow()) {
    std::optional<Event> event;
    if (const auto frame = dialer_->receive()) {
      event = accept(*frame, now);
    } else if (const auto mishap = dialer_->next_mishap()) {
      event = handle(*mishap, now);
    } else if (now - heard_ > timeout_) {
      event = hang_up(unreachable_ ? trouble_ : where_ + " does not answer", now);
    } else {
      break;
    }
    if (event) return event;
  }
  return std::nullopt;
}

std::optional<BrokerLink::Event> BrokerLink::accept(const std::string& frame, TimePoint now) {
  heard_ = now;
  wire::Message message;
  try {
    message = wire::decode(frame);
    if (const auto* part = std::get_if<wire::Part>(&message)) {
      last_part_ = now;
      if (wire::wants_answer(*part)) send(wire::PartTaken{});
      auto whole = assembler_.add(*part);
      if (!whole) return std::nullopt;
      message = std::move(*whole);
    }
  } catch (const wire::OtherVersion& error) {
    throw Error("{} runs another version: {}; upgrade whichever of the two has the lower protocol",
                where_, error.what());
  } catch (const wire::Malformed& error) {
    return hang_up(fmt::format("{} sent a malformed message: {}", where_, error.what()), now + 1s);
  }

  if (const auto* refusal = std::get_if<wire::Refusal>(&message)) {
    throw Error("{} refused us: {}", where_, refusal->reason);
  }
  if (std::holds_alternative<wire::Rejoin>(message)) {
    return hang_up(where_ + " has ended our session", now);
  }
  if (const auto* notice = std::get_if<wire::Notice>(&message); notice != nullptr && !joined_) {
    return hang_up(fmt::format("{} {}", where_, notice->text), now + 2s);
  }
  if (const auto* welcome = std::get_if<wire::Welcome>(&message)) {
    // With a shorter timeout no handshake might ever finish, and only a heartbeat wakes us.
    timeout_ = std::max<Duration>(bounded(welcome->timeout_ms), 400ms);
    heartbeat_ = std::min(bounded(welcome->heartbeat_ms), timeout_ / 4);
    next_heartbeat_ = now;
    if (joined_) return std::nullopt;  // it only sets a new pace
    joined_ = ever_joined_ = true;
    welcome_ = *welcome;
    outflow_.emplace([this](std::string_view bytes) { return dialer_ && dialer_->send(bytes); });
    // Audits know a device by name, so workers that asked for the same one must not swap theirs.
    hello_.name = welcome->name.substr(0, wire::longest_name);
    unreachable_ = false;
    failed_handshakes_ = 0;
    trouble_.clear();
  }
  if (!outflow_ || std::holds_alternative<wire::Heartbeat>(message)) return std::nullopt;
  outflow_->hear(message, Clock::now());
  if (std::holds_alternative<wire::PartTaken>(message)) return std::nullopt;
  return Event(std::move(message));
}

std::optional<BrokerLink::Event> BrokerLink::handle(Dialer::Mishap mishap, TimePoint now) {
  unreachable_ = mishap == Dialer::Mishap::unreachable;
  if (unreachable_) return report("cannot reach " + where_);
  if (mishap == Dialer::Mishap::disconnected) {
    return hang_up("lost the connection to " + where_, now + 100ms);
  }
  if (mishap == Dialer::Mishap::key_refused) {
    throw InputError("{} does not accept this token; get a new one with `dicemill token`", where_);
  }
  if (++failed_handshakes_ < handshakes_to_be_sure) return hang_up(trouble_, now + 50ms);
  const std::string cause = fmt::format(
      "the token is probably for another farm: {} does not hold the key that it names", where_);
  if (!ever_joined_) throw InputError("{}; get a new one with `dicemill token`", cause);
  return hang_up(cause, now + 2s);
}

// A new socket for each session: an old one would replay what it had queued, and after some
// failures libzmq never dials again.
std::optional<BrokerLink::Event> BrokerLink::hang_up(std::string cause, TimePoint redial_at) {
  dialer_.reset();
  assembler_ = {};
  outflow_.reset();
  // A resting farm's pace ends with its session.
  timeout_ = std::min<Duration>(timeout_, 4s);
  heartbeat_ = std::min<Duration>(heartbeat_, 500ms);
  next_heartbeat_ = std::min(next_heartbeat_, Clock::now() + heartbeat_);
  joined_ = false;
  redial_at_ = redial_at;
  return report(std::move(cause));
}

std::optional<BrokerLink::Event> BrokerLink::report(std::string cause) {
  if (cause == trouble_) return std::nullopt;
  trouble_ = std::move(cause);
  return Trouble{trouble_};
}

void BrokerLink::send(const wire::Message& message) {
  if (outflow_) outflow_->send(message, Clock::now());
  check_outflow();
}

// The session cannot go on with a gap in it. The Welcome of the next one tells our caller.
void BrokerLink::check_outflow() {
  if (outflow_ && outflow_->is_broken()) hang_up(where_ + " has stopped reading", Clock::now());
}

bool BrokerLink::is_busy() const { return is_sending() || Clock::now() - last_part_ < 100ms; }

TimePoint BrokerLink::deadline() const {
  if (outflow_) return std::min(next_heartbeat_, outflow_->deadline());
  return dialer_ ? next_heartbeat_ : redial_at_;
}

void BrokerLink::add_to(Waiting& waiting) {
  if (dialer_) dialer_->add_to(waiting);
  waiting.until(deadline());
}

}  // namespace dicemill
