#pragma once

#include <optional>
#include <variant>

#include "common/protocol/transport/broker_link.hpp"

namespace dicemill {

/// The farm now. Any role's token will do. Throws an Error that names the cause.
wire::Snapshot query_status(const Token& token);

/// Follows what a broker publishes, starting with a Snapshot, and across its restarts. Any role's
/// token will do.
class Watcher {
 public:
  using News = std::variant<wire::Snapshot, wire::Event, BrokerLink::Trouble>;

  /// With `now`, it throws an Error that names the cause if the broker does not welcome us.
  enum class Start : bool { now, whenever };
  explicit Watcher(const Token& token, Start start = Start::now);

  /// Waits for news; returns nothing at the deadline, or once the descriptor `wake` is readable.
  std::optional<News> next(TimePoint deadline, int wake = -1);

 private:
  std::optional<News> poll();

  Token token_;
  Network network_;
  /// A subscription cannot tell why it is quiet; a session can.
  BrokerLink link_;
  std::optional<Dialer> subscription_;
  bool has_snapshot_ = false;
};

}  // namespace dicemill
