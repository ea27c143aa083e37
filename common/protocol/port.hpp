#pragma once

namespace dicemill {

/// A broker's three sockets, by their distance from its first port.
enum class Port { control = 0, telemetry = 1, files = 2 };

}  // namespace dicemill
