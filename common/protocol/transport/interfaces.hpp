#pragma once

#include <string>

namespace dicemill {

struct OutwardAddress {
  /// From the most promising to the least.
  enum class Kind {
    network,
    /// A virtual link: a container's, or a VPN's.
    tunnel,
    loopback
  };

  std::string address;
  std::string interface;
  Kind kind = Kind::loopback;
};

/// The IPv4 address by which other machines most likely reach this one. Reads the interfaces and
/// the routes, and sends nothing.
OutwardAddress outward_address();

}  // namespace dicemill
