#include "programs/map_format.hpp"

#include <algorithm>
#include <cstring>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) throw Error("a message of `dicemill map` is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

// In one pass, so that braces in the line stay as they are.
std::string with_line(std::string_view word, std::uint64_t number, std::string_view text) {
  std::string filled;
  while (!word.empty()) {
    if (word.starts_with("{}")) {
      filled += text;
      word.remove_prefix(2);
    } else if (word.starts_with("{#}")) {
      filled += std::to_string(number);
      word.remove_prefix(3);
    } else {
      filled += word.front();
      word.remove_prefix(1);
    }
  }
  return filled;
}

}  // namespace

namespace map_fields {

void put_field(std::string& bytes, std::uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_field(std::string& bytes, const std::string& text) {
  put_field(bytes, text.size());
  bytes += text;
}

void put_field(std::string& bytes, const std::vector<std::string>& texts) {
  put_field(bytes, texts.size());
  for (const std::string& text : texts) put_field(bytes, text);
}

std::uint64_t take_number(std::string_view& bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, take_bytes(bytes, sizeof number).data(), sizeof number);
  return number;
}

std::string take_text(std::string_view& bytes) {
  const std::uint64_t size = take_number(bytes);
  return std::string(take_bytes(bytes, size));
}

std::vector<std::string> take_texts(std::string_view& bytes) {
  std::vector<std::string> texts;
  for (auto left = take_number(bytes); left > 0; --left) texts.push_back(take_text(bytes));
  return texts;
}

}  // namespace map_fields

using map_fields::put_field, map_fields::take_number, map_fields::take_text, map_fields::take_texts;

std::string pack_order(const MapOrder& order) {
  std::string bytes;
  put_field(bytes, order.command);
  put_field(bytes, order.collect);
  put_field(bytes, order.timeout_ms);
  put_field(bytes, order.folder);
  put_field(bytes, order.environment);
  return bytes;
}

MapOrder unpack_order(std::string_view bytes) {
  MapOrder order{take_texts(bytes), take_texts(bytes), take_number(bytes), take_text(bytes),
                 take_texts(bytes)};
  if (order.command.empty()) throw Error("`dicemill map` gave no command");
  return order;
}

std::string pack_line(const MapLine& line) {
  std::string bytes;
  put_field(bytes, line.number);
  if (line.arguments.empty()) return bytes + line.text;
  bytes += '\0';  // which no text holds
  put_field(bytes, line.arguments);
  put_field(bytes, line.globs);
  return bytes;
}

MapLine unpack_line(std::string_view bytes) {
  const std::uint64_t number = take_number(bytes);
  if (!bytes.starts_with('\0')) return {number, std::string(bytes)};
  bytes.remove_prefix(1);
  return {number, "", take_texts(bytes), take_texts(bytes)};
}

void pack_output(const MapOutput& output, std::string& bytes) {
  put_field(bytes, output.failure);
  put_field(bytes, output.microseconds);
  put_field(bytes, output.out);
  put_field(bytes, output.err);
  put_field(bytes, output.files.size());
  for (const CollectedFile& file : output.files) {
    put_field(bytes, file.name);
    put_field(bytes, file.executable ? 1U : 0U);
    put_field(bytes, file.bytes);
  }
}

MapOutput unpack_output(std::string_view& bytes) {
  MapOutput output{take_text(bytes), take_number(bytes), take_text(bytes), take_text(bytes)};
  for (auto left = take_number(bytes); left > 0; --left) {
    output.files.push_back({take_text(bytes), take_number(bytes) != 0, take_text(bytes)});
  }
  return output;
}

bool has_placeholder(std::string_view word) { return with_line(word, 0, "") != word; }

std::vector<std::string> command_for(const std::vector<std::string>& command, const MapLine& line) {
  if (!line.arguments.empty()) return line.arguments;
  std::vector<std::string> arguments;
  arguments.reserve(command.size() + 1);
  for (const auto& word : command) arguments.push_back(with_line(word, line.number, line.text));
  const auto takes_line = [](const auto& word) { return word.find("{}") != std::string::npos; };
  if (std::none_of(command.begin(), command.end(), takes_line)) arguments.push_back(line.text);
  return arguments;
}

std::vector<std::string> globs_for(const std::vector<std::string>& globs, const MapLine& line) {
  if (!line.arguments.empty()) return line.globs;
  std::vector<std::string> filled;
  filled.reserve(globs.size());
  for (const auto& glob : globs) {
    filled.push_back(with_line(glob, line.number, literal_glob(line.text)));
  }
  return filled;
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
