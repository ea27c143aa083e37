#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What `dicemill map` and its runner tell each other.

namespace dicemill {

/// The same for every job, since a manifest stays in the cache and an order may hold secrets.
inline constexpr std::string_view map_manifest = R"({"kind": "map"})";
/// For a job whose lines come with their arguments. A worker that would ignore those refuses it.
inline constexpr std::string_view map_arguments_manifest = R"({"kind": "map with arguments"})";

/// The limit on all that one command prints and leaves to collect.
inline constexpr std::size_t largest_map_output = std::size_t{200} << 20U;

/// A batch's payload.
struct MapOrder {
  /// With `{}` and `{#}`.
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
  /// If given, they take the place of the order's command and globs. So only the submitter needs
  /// to know the other placeholders.
  std::vector<std::string> arguments = {};
  std::vector<std::string> globs = {};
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

/// What all these are made of. Each `take` removes from `bytes` what it returns.
namespace map_fields {
void put_field(std::string& bytes, std::uint64_t number);
void put_field(std::string& bytes, const std::string& text);
void put_field(std::string& bytes, const std::vector<std::string>& texts);
std::uint64_t take_number(std::string_view& bytes);
std::string take_text(std::string_view& bytes);
std::vector<std::string> take_texts(std::string_view& bytes);
}  // namespace map_fields

bool has_placeholder(std::string_view word);
/// Puts the line for each `{}` and its number for each `{#}`. With no `{}`, the line goes last.
std::vector<std::string> command_for(const std::vector<std::string>& command, const MapLine& line);
/// Likewise for globs, in which the line then stands for itself alone.
std::vector<std::string> globs_for(const std::vector<std::string>& globs, const MapLine& line);
/// The glob that matches this text and no other.
std::string literal_glob(std::string_view text);

}  // namespace dicemill
