#pragma once

#include <string>

namespace dicemill {

std::string host_name();

/// The login name of this process's user, or else the user's number.
std::string user_name();

/// The same for all processes under this running kernel, also in containers; empty if unknown.
std::string host_identity();

/// Of either version, with nothing around it.
bool is_ip_address(const std::string& text);

}  // namespace dicemill
