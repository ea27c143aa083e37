#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What `dicemill map` and its runner tell each other.

namespace dicemill {

/// The same for every job, since a manifest stays in the cache and an order may hold secrets.
inline constexpr std::string_view map_manifest = R"({"kind": "map"})";

/// The limit on all that one command prints and leaves to collect.
inline constexpr std::size_t largest_map_output = std::size_t{200} << 20U;

/// A batch's payload.
struct MapOrder {
  /// With placeholders.
  std::vector<std::string> command;
  std::vector<std::string> collect;
  std::uint64_t timeout_ms = 0;
  /// On a private farm: the user's own folder, and all of their environment.
  std::string folder;
  std::vector<std::string> environment;
};

/// An item's input.
struct MapLine {
  /// From 1.
  std::uint64_t number = 0;
  std::string text;
};

struct CollectedFile {
  std::string name;
  bool executable = false;
  std::string bytes;
};

/// What came of one command. A range's result is these, packed one after another.
struct MapOutput {
  /// Such as "exit status 3"; empty if it succeeded.
  std::string failure;
  std::uint64_t microseconds = 0;
  std::string out;
  std::string err;
  std::vector<CollectedFile> files;
};

std::string pack_order(const MapOrder& order);
std::string pack_line(const MapLine& line);
void pack_output(const MapOutput& output, std::string& bytes);

/// Each throws an Error if the bytes are not what it expects.
MapOrder unpack_order(std::string_view bytes);
MapLine unpack_line(std::string_view bytes);
/// Removes the first output from `bytes`.
MapOutput unpack_output(std::string_view& bytes);

bool has_placeholder(std::string_view word);
/// Puts the line for each `{}` and its number for each `{#}`. With no `{}`, the line goes last.
std::vector<std::string> command_for(const std::vector<std::string>& command, const MapLine& line);
/// Likewise for a glob, in which the line then stands for itself alone.
std::string glob_for(std::string_view glob, const MapLine& line);
/// The glob that matches this text and no other.
std::string literal_glob(std::string_view text);

}  // namespace dicemill
