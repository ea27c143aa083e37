#pragma once

#include <string>
#include <string_view>

namespace dicemill {

/// BLAKE2b-256 in lower-case hex: the name under which content is cached and shipped.
std::string content_hash(std::string_view bytes);

/// 128 random bits, in hex.
std::string random_text();

}  // namespace dicemill
