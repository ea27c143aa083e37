#pragma once

#include <optional>
#include <string>

#include "common/base/os/files.hpp"
#include "common/protocol/token.hpp"

namespace dicemill {

/// The address that a broker's tokens name.
struct Advertised {
  Address address;
  /// Why others may not reach it, and what to do then; empty if no problem is known.
  std::string doubt;
};

/// `typed` is the value of `--advertise`.
Advertised choose_advertised(const Address& listen, const std::optional<std::string>& typed,
                             const std::optional<Address>& earlier);

/// Nothing if no broker has run on this state folder.
std::optional<Address> advertised_earlier(const fs::path& folder);

/// Says where the broker listens and, unless the tokens made so far still hold, what to do next.
/// `state` is the value of `--state`. The token is printed only if the output is not logged.
void print_greeting(const Address& listen, const Advertised& advertised,
                    const std::optional<Address>& earlier, const std::optional<std::string>& state,
                    const Token& worker);

}  // namespace dicemill
