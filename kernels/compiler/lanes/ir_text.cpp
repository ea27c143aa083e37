#include "kernels/compiler/lanes/ir_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <set>

#include "kernels/compiler/generated_code.hpp"

namespace dicemill::lanes {
namespace {

constexpr std::string_view signs = "()[]{}<>,=*:";

/// 0 if it does not start with one.
std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_integer_type(std::string_view word) {
  return word.starts_with('i') && leading_number(word.substr(1)) > 0;
}

bool is_attribute(std::string_view word) {
  static const std::set<std::string_view> types_and_values = {
      "double", "float", "half",   "x86_fp80",        "fp128",         "ptr",     "void",
      "true",   "false", "null",   "undef",           "label",         "bitcast", "ptrtoint",
      "to",     "c",     "poison", "zeroinitializer", "getelementptr", "inttoptr"};
  return !word.empty() && std::isalpha(static_cast<unsigned char>(word.front())) != 0 &&
         !is_integer_type(word) && !types_and_values.contains(word);
}

/// The token after `name`, as in "line: 12".
std::string_view field(std::string_view text, std::string_view name) {
  const std::size_t at = text.find(name);
  return at == std::string_view::npos ? "" : IrTokens(text.substr(at + name.size()), 0).peek();
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::uint64_t rounded_up(std::uint64_t size, std::uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

IrTokens::IrTokens(std::string_view text, int line)
    : text_(text), next_(text.substr(0, 0)), line_(line) {
  take();
}

std::string_view IrTokens::take() {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\n'; };
  std::string_view left = rest().substr(next_.size());
  while (!left.empty() && is_space(left.front())) left.remove_prefix(1);
  std::size_t length = 0;
  for (bool is_quoted = false; length < left.size(); ++length) {
    const char letter = left[length];
    is_quoted ^= letter == '"';
    if (!is_quoted && (is_space(letter) || signs.find(letter) != std::string_view::npos)) break;
  }
  return std::exchange(next_, left.substr(0, std::max<std::size_t>(length, 1)));
}

bool IrTokens::accept(std::string_view token) {
  if (next_ != token) return false;
  take();
  return true;
}

void IrTokens::expect(std::string_view token) {
  if (!accept(token)) refuse();
}

std::uint64_t IrTokens::take_number() { return leading_number(take()); }

std::uint64_t IrTokens::skip_attributes() {
  std::uint64_t alignment = 1;
  while (is_attribute(next_)) {
    const std::string_view word = take();
    if (word == "align") alignment = take_number();
    // An argument follows its attribute without a space.
    if (next_ != "(" || next_.data() != word.data() + word.size()) continue;
    for (int depth = 0; !next_.empty();) {
      const std::string_view token = take();
      depth += token == "(" ? 1 : token == ")" ? -1 : 0;
      if (depth == 0) break;
    }
  }
  return alignment;
}

void IrTokens::refuse() const {
  IrTokens words(text_, line_);
  while (words.peek().starts_with('%') || words.peek() == "=" || words.peek() == "tail")
    words.take();
  throw Obstacle(line_, fmt::format("compiles to an operation that lanes lack (LLVM's '{:.30}')",
                                    words.peek()));
}

IrModule::IrModule(std::string_view text) : text_(text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.find_first_of("@%!") != 0) continue;
    IrTokens tokens(line, 0);
    const std::string_view name = tokens.take();
    tokens.expect("=");
    definitions_[name] = tokens.rest();
    if (line.starts_with('%')) type_definitions_ += fmt::format("{}\n", line);
  }
}

std::vector<std::string_view> IrModule::body(std::string_view name) const {
  std::string_view text = text_;
  const std::string signature = fmt::format(" @{}(", name);
  for (std::string_view line; !line.starts_with("define") || line.find(signature) == line.npos;) {
    if (text.empty()) throw Obstacle(0, "compiles to code that lanes cannot read");
    line = take_line(text);
  }
  std::vector<std::string_view> lines;
  while (!text.empty() && !text.starts_with('}')) {
    std::string_view line = take_line(text);
    // A switch has a line for each case.
    if (line.ends_with('[')) {
      while (!text.empty() && !take_line(text).starts_with("  ]")) {
      }
      line = {line.data(), text.data() - 1};
    }
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

std::string_view IrModule::definition(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? "" : found->second;
}

IrType IrModule::take_type(IrTokens& tokens) const {
  const std::string_view word = tokens.take();
  IrType type;
  if (tokens.peek() == "*" || word == "void") {
    // What a pointer points to does not matter.
  } else if (word == "ptr") {
    type = {int64, 8, 8};
  } else if (word == "double") {
    type = {real64, 8, 8};
  } else if (word == "float") {
    type = {{32, true}, 4, 4};
  } else if (is_integer_type(word)) {
    const auto bits = static_cast<unsigned>(leading_number(word.substr(1)));
    // Clang's versions disagree on how to align a wider one.
    if (bits > 64) type.alignment = 0;
    type.scalar = {bits};
    type.size = std::bit_ceil((bits + 7) / 8);
    type.alignment *= type.size;
  } else if (word == "[") {
    const std::uint64_t count = tokens.take_number();
    tokens.expect("x");
    const IrType& element = type.parts.emplace_back(take_type(tokens));
    tokens.expect("]");
    type.size = count * element.size;
    type.alignment = element.alignment;
  } else if (word == "{" || (word == "<" && tokens.accept("{"))) {
    type = take_struct(tokens, word == "<");
  } else if (word.starts_with('%')) {
    IrTokens named(definition(word), tokens.line());
    named.expect("type");
    type = take_type(named);
  } else {
    tokens.refuse();
  }
  while (tokens.accept("*")) type = {int64, 8, 8};
  if (tokens.peek() == "(") throw Obstacle(tokens.line(), "uses a pointer to a function");
  return type;
}

IrType IrModule::take_struct(IrTokens& tokens, bool is_packed) const {
  IrType type;
  while (!tokens.accept("}")) {
    const IrType& member = type.parts.emplace_back(take_type(tokens));
    if (member.alignment == 0) throw Obstacle(tokens.line(), "keeps a 128-bit integer in a struct");
    const std::uint64_t alignment = is_packed ? 1 : member.alignment;
    type.size = type.offsets.emplace_back(rounded_up(type.size, alignment)) + member.size;
    type.alignment = std::max(type.alignment, alignment);
    tokens.accept(",");
  }
  if (is_packed) tokens.expect(">");
  type.size = rounded_up(type.size, type.alignment);
  return type;
}

int IrModule::line_of(std::string_view instruction) const {
  // Code of ours that was inlined counts as the line that called it.
  for (std::string_view place = definition(field(instruction, "!dbg ")); !place.empty();
       place = definition(field(place, "inlinedAt: "))) {
    const std::string_view scope = definition(field(place, "scope: "));
    const std::string_view file = field(definition(field(scope, "file: ")), "filename: ");
    if (file.find(model_file) != std::string_view::npos) {
      return static_cast<int>(leading_number(field(place, "line: ")));
    }
  }
  return 0;
}

}  // namespace dicemill::lanes
