#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Quantities as people type them. Each function throws an InputError that starts with `what`,
// such as "--samples", and shows a good example.

namespace dicemill {

/// "1000", "1_000_000", "1e9" or "2.5e6", exactly, over all of 64 bits. Zero is allowed.
std::uint64_t parse_count(std::string_view text, std::string_view what);

/// A finite number, such as "0.5" or "-1e-4".
double parse_number(std::string_view text, std::string_view what);

/// "250ms", "90s", "10m", "8h", "2d" or "1h30m", in seconds. A bare number is seconds. Zero is
/// allowed.
double parse_duration(std::string_view text, std::string_view what);

/// "500M", "1.5G", "2 GiB" or "64kb", in bytes; each unit is 1024 of the last. A bare number is
/// bytes.
std::uint64_t parse_size(std::string_view text, std::string_view what);

/// As `parse_size` reads it, to four digits: "1.5G".
std::string size_text(std::uint64_t bytes);

}  // namespace dicemill
