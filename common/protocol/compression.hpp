#pragma once

#include <string>

namespace dicemill::wire {

/// Makes a part's or a chunk's bytes one zstd frame, if that is shorter. Returns whether it is.
bool compress(std::string& bytes);

/// Throws a Malformed if the bytes are damaged, or hold more than a chunk.
std::string decompress(const std::string& bytes);

}  // namespace dicemill::wire
