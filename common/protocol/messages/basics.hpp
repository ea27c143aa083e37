#pragma once

#include <cstddef>
#include <cstdint>

// The numbers and limits that all messages share.

namespace dicemill::wire {

using JobId = std::uint64_t;
using BatchId = std::uint64_t;
using LeaseId = std::uint64_t;

inline constexpr std::uint64_t version = 2;

/// The limit on a batch's payload, and on a range's result.
inline constexpr std::size_t largest_blob = std::size_t{250} << 20U;
inline constexpr std::size_t most_inputs = std::size_t{1} << 20U;
/// The limit on a name or a tag.
inline constexpr std::size_t longest_name = 255;
/// Files and large messages travel in pieces of this size, so that none holds up a connection.
inline constexpr std::size_t chunk_size = std::size_t{256} << 10U;

}  // namespace dicemill::wire
