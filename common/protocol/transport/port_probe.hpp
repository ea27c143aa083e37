#pragma once

#include "common/base/clock.hpp"
#include "common/protocol/port.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

/// How far a token gets at one of its broker's ports.
enum class PortFinding {
  unknown_name,
  /// No route, no machine there, or a firewall that says so.
  no_route,
  /// Nothing comes back.
  filtered,
  closed,
  /// It takes the connection, and then says nothing.
  mute,
  /// It hangs up, or speaks something else than encrypted ZeroMQ.
  stranger,
  other_farm,
  token_refused,
  open
};

/// Waits at most `time_limit` for each step. Not for a private farm.
PortFinding probe_port(const Token& token, Port port, Duration time_limit);

}  // namespace dicemill
