#include "programs/map_format.hpp"

#include "programs/map_fields.hpp"

namespace dicemill {
namespace {

/// A CollectedFile's members.
using FileFields = std::tuple<std::string_view, bool, std::string_view>;

}  // namespace

std::string pack_order(const MapOrder& order) {
  return pack_fields(order.program_varies, order.collects, order.timeout_ms, order.folder,
                     order.environment);
}

MapOrder unpack_order(std::string_view bytes) {
  MapOrder order;
  read_map_fields(bytes, order.program_varies, order.collects, order.timeout_ms, order.folder,
                  order.environment);
  return order;
}

std::string pack_command(const MapCommand& command) {
  return pack_fields(command.line_number, command.arguments, command.globs);
}

MapCommand unpack_command(std::string_view bytes) {
  MapCommand command;
  read_map_fields(bytes, command.line_number, command.arguments, command.globs);
  if (command.arguments.empty()) throw Error("`dicemill map` gave no command");
  return command;
}

void pack_output(const MapOutput& output, std::string& bytes) {
  std::vector<FileFields> files;
  files.reserve(output.files.size());
  for (const CollectedFile& file : output.files) {
    files.emplace_back(file.name, file.executable, file.bytes);
  }
  append_fields(bytes, output.failure, output.microseconds, output.out, output.err, files);
}

MapOutput unpack_output(std::string_view& bytes) {
  MapOutput output;
  std::vector<FileFields> files;
  bytes =
      read_map_fields(bytes, output.failure, output.microseconds, output.out, output.err, files);
  for (const auto& [name, executable, content] : files) {
    output.files.push_back({std::string(name), executable, std::string(content)});
  }
  return output;
}

std::string literal_glob(std::string_view text) {
  std::string glob;
  for (const char letter : text) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) glob += '\\';
    glob += letter;
  }
  return glob;
}

}  // namespace dicemill
