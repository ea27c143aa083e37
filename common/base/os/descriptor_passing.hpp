#pragma once

#include "common/base/os/descriptor.hpp"

namespace dicemill {

/// Sends a copy of a descriptor over a local socket, with one byte. False if that fails.
bool send_descriptor(int socket, const Descriptor& sent, char byte = 0);

struct ReceivedDescriptor {
  /// Empty if the byte came alone, or the socket has ended.
  Descriptor descriptor{};
  char byte = 0;
};

/// Call it once the socket is readable.
ReceivedDescriptor receive_descriptor(int socket);

}  // namespace dicemill
