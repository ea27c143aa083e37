#pragma once

#include <optional>
#include <string>
#include <variant>

#include "common/protocol/codec.hpp"
#include "common/protocol/outflow.hpp"
#include "common/protocol/transport/dialer.hpp"

namespace dicemill {

/// A session with a broker, kept alive with heartbeats and started anew whenever it breaks. Each
/// session starts with a Welcome, and the broker remembers nothing of the one before.
class BrokerLink {
 public:
  /// There is no session now. Reported once for each new cause.
  struct Trouble {
    std::string text;
  };
  using Event = std::variant<wire::Message, Trouble>;

  /// Fills in the greeting's `instance`, unless it has one.
  BrokerLink(Network& network, Token token, wire::Hello hello);
  BrokerLink(const BrokerLink&) = delete;
  BrokerLink& operator=(const BrokerLink&) = delete;
  /// Says goodbye.
  ~BrokerLink();

  /// Waits a few seconds for the first Welcome; throws an Error that names the cause otherwise.
  void join();

  /// Waits for the next message; throws an Error if the session breaks first.
  wire::Message await();

  /// Never waits, and must be called by the `deadline`. Throws an Error if the broker refuses us.
  std::optional<Event> next();
  /// Does nothing between sessions.
  void send(const wire::Message& message);

  /// Ends the session, and starts a new one.
  void restart();

  [[nodiscard]] bool joined() const { return joined_; }
  /// Of the latest session.
  [[nodiscard]] const wire::Welcome& welcome() const { return welcome_; }
  /// Whether some of what was sent has yet to reach the broker.
  [[nodiscard]] bool is_sending() const { return outflow_ && !outflow_->is_empty(); }
  /// Whether long messages are moving, which they do only as fast as `next` is called.
  [[nodiscard]] bool is_busy() const;
  [[nodiscard]] TimePoint deadline() const;
  void add_to(Waiting& waiting);

 private:
  std::optional<Event> accept(const std::string& frame, TimePoint now);
  std::optional<Event> handle(Dialer::Mishap mishap, TimePoint now);
  std::optional<Event> hang_up(std::string cause, TimePoint redial_at);
  void check_outflow();
  std::optional<Event> report(std::string cause);

  Network& network_;
  Token token_;
  std::string where_;
  wire::Hello hello_;
  wire::Welcome welcome_;
  std::optional<Dialer> dialer_;
  wire::Assembler assembler_;
  /// While there is a session.
  std::optional<Outflow> outflow_;
  TimePoint last_part_;
  bool joined_ = false;
  bool ever_joined_ = false;
  bool unreachable_ = false;
  int failed_handshakes_ = 0;
  std::string trouble_;
  Duration heartbeat_ = std::chrono::milliseconds(500);
  Duration timeout_ = std::chrono::seconds(4);
  TimePoint redial_at_;
  TimePoint heard_;
  TimePoint next_heartbeat_;
  TimePoint last_turn_;
};

}  // namespace dicemill
