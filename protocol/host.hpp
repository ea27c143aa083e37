#pragma once

#include <string>

namespace dicemill {

std::string host_name();

/// The same for all processes under this running kernel, also in containers; empty if unknown.
std::string host_identity();

/// Of IPv4, and loopback only if there is no other.
std::string first_interface_address();

/// Of either version, with nothing around it.
bool is_ip_address(const std::string& text);

/// How other machines most likely reach this one: by its name if that resolves to more than
/// loopback, or else by the IPv4 address of its first interface.
std::string reachable_host();

}  // namespace dicemill
