#pragma once

#include <string>

namespace dicemill {

std::string host_name();

/// How other machines most likely reach this one: by its name if that resolves to more than
/// loopback, or else by the IPv4 address of its first interface.
std::string reachable_host();

}  // namespace dicemill
