#pragma once

#include <cstdint>
#include <functional>

namespace dicemill {

/// Unwinds a sampler. It is no std::exception, so that a sampler's own handlers let it pass.
struct RunOver {};

/// Called often while a round is under way, with how many of its items are in. Throws RunOver to
/// give the round up.
using Poll = std::function<void(std::uint64_t delivered)>;

}  // namespace dicemill
