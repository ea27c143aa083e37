#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What `dicemill map` and its runner tell each other, in MessagePack.

namespace dicemill {

/// The same for every job, since a manifest stays in the cache and an order may hold secrets.
/// Change the kind with the format, so that a worker of another version refuses the job.
inline constexpr std::string_view map_manifest = R"({"kind": "map v2"})";

/// The limit on all that one command prints and leaves to collect.
inline constexpr std::size_t largest_map_output = std::size_t{200} << 20U;

/// A batch's payload: what its commands have in common.
struct MapOrder {
  /// If not, a worker that cannot start the program refuses the whole job.
  bool program_varies = false;
  /// Whether the files that match the commands' globs are sent back.
  bool collects = false;
  std::uint64_t timeout_ms = 0;
  /// On a private farm: the user's own folder, and all of their environment.
  std::string folder;
  std::vector<std::string> environment;
};

/// A line of the user's input.
struct MapLine {
  /// From 1.
  std::uint64_t number = 0;
  std::string text;
};

/// An item's input: the command for one line, with its placeholders filled in.
struct MapCommand {
  std::uint64_t line_number = 0;
  std::vector<std::string> arguments;
  std::vector<std::string> globs;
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
std::string pack_command(const MapCommand& command);
void pack_output(const MapOutput& output, std::string& bytes);

/// Each throws an Error if the bytes are not what it expects.
MapOrder unpack_order(std::string_view bytes);
MapCommand unpack_command(std::string_view bytes);
/// Removes the first output from `bytes`.
MapOutput unpack_output(std::string_view& bytes);

/// The glob that matches this text and no other.
std::string literal_glob(std::string_view text);

}  // namespace dicemill
