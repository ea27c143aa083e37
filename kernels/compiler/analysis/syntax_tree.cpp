// Only this file knows the format of clang's text dump, which has a line for each node:
//     VarDecl 0x5d0 <line:3:1, col:31> col:16 used weights 'const double[2]' static cinit
//
// Clang's JSON dump would be simpler to read, but it is 9 times as large for a table of constants
// and 44 times for a long sum: 285 MB for 1,000 terms, growing with the square of their number.
#include "kernels/compiler/analysis/syntax_tree.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <optional>

namespace dicemill {
namespace {

constexpr auto npos = std::string_view::npos;

/// Reads the next location out of `text`. Clang writes `col:5` for one on the same line as the
/// location before it, and `line:3:5` or `<stdin>:3:5` otherwise.
std::optional<Position> next_position(std::string_view& text, int& line) {
  const auto number = [&] {
    int value = 0;
    const auto* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return value;
  };
  for (std::size_t colon = 0; (colon = text.find(':')) != npos;) {
    text.remove_prefix(colon + 1);
    const int first = number();
    if (first == 0) continue;
    if (!text.starts_with(':')) return Position{line, first};
    text.remove_prefix(1);
    line = first;
    return Position{line, number()};
  }
  return std::nullopt;
}

std::string_view take_quoted(std::string_view& text) {
  const std::size_t open = text.find('\'');
  const std::size_t close = open == npos ? npos : text.find('\'', open + 1);
  if (close == npos) return {};
  const std::string_view quoted = text.substr(open + 1, close - open - 1);
  text.remove_prefix(close + 1);
  return quoted;
}

std::uint64_t first_address(std::string_view text) {
  std::uint64_t address = 0;
  if (const std::size_t at = text.find(" 0x"); at != npos) {
    std::from_chars(text.data() + at + 3, text.data() + text.size(), address, 16);
  }
  return address;
}

/// A type reads 'Real':'double' if it is a typedef. This takes the latter.
std::string_view take_type(std::string_view& text) {
  const std::string_view type = take_quoted(text);
  return text.starts_with(':') ? take_quoted(text) : type;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

/// Reads the words that follow a node's type.
void parse_details(std::string_view text, Node& node) {
  static const std::map<std::string_view, Cast> casts = {
      {"<LValueToRValue>", Cast::lvalue_to_rvalue},
      {"<ArrayToPointerDecay>", Cast::array_to_pointer},
      {"<IntegralCast>", Cast::integral},
      {"<IntegralToFloating>", Cast::integral_to_floating},
      {"<FloatingToIntegral>", Cast::floating_to_integral}};
  const std::string_view kind = node.kind;
  if (kind.ends_with("Operator")) {
    node.symbol = take_quoted(text);
  } else if (kind == "IntegerLiteral" || kind == "FloatingLiteral") {
    std::string_view number = take_word(text);
    if (number.starts_with('+')) number.remove_prefix(1);  // as in +Inf
    std::from_chars(number.data(), number.data() + number.size(), node.value);
  } else if (kind == "DeclRefExpr") {
    node.refers_to_function = text.find(" Function 0x") != npos;
    node.id = first_address(text);
    node.name = take_quoted(text);
  } else if (kind == "MemberExpr") {
    text.remove_prefix(text.find_first_of(".>") + 1);
    node.name = text.substr(0, text.find(' '));
  } else if (kind == "UnaryExprOrTypeTraitExpr") {
    node.operand_type = take_type(text);
  } else if (kind == "VarDecl" || kind.ends_with("CastExpr")) {
    for (std::string_view word; !(word = take_word(text)).empty();) {
      node.is_static |= word == "static";
      node.is_extern |= word == "extern";
      node.has_initialiser |= word == "cinit";
      if (const auto found = casts.find(word); found != casts.end()) node.cast = found->second;
    }
  }
}

Node parse_node(std::string_view text, int& line) {
  Node node{.kind = std::string(text.substr(0, text.find(' '))), .position = {line, 0}};
  const std::string_view head = text.substr(0, text.find_first_of("'\""));
  std::string_view locations = head;
  if (const auto first = next_position(locations, line)) node.position = *first;
  while (next_position(locations, line)) {
  }

  const std::string_view words = head.substr(0, head.find_last_not_of(' ') + 1);
  if (node.kind.ends_with("Decl")) node.name = words.substr(words.rfind(' ') + 1);
  node.is_used = words.find(" used ") != npos;
  node.id = first_address(head);
  text.remove_prefix(head.size());
  node.type = take_type(text);
  parse_details(text, node);
  return node;
}

bool is_plain_constant(const Node& node) {
  const bool passes_on = node.kind == "ImplicitCastExpr" || node.kind == "UnaryOperator" ||
                         node.kind == "InitListExpr";
  return node.kind.ends_with("Literal") ||
         (passes_on && std::all_of(node.children.begin(), node.children.end(), is_plain_constant));
}

}  // namespace

const Node& unwrapped(const Node& node) {
  const bool wraps = node.kind == "ParenExpr" || node.kind == "ImplicitCastExpr";
  return wraps ? unwrapped(node.children.front()) : node;
}

const Node* body_of(const Node& function) {
  if (function.kind != "FunctionDecl") return nullptr;
  const auto body = std::find_if(function.children.begin(), function.children.end(),
                                 [](const Node& child) { return child.kind == "CompoundStmt"; });
  return body == function.children.end() ? nullptr : &*body;
}

double elements_of(const std::string& type) {
  double elements = 1;
  for (std::size_t at = 0; (at = type.find('[', at)) != npos;) {
    elements *= std::strtod(type.c_str() + ++at, nullptr);
  }
  return elements;
}

void walk(const Node& root, const std::function<bool(const Node&)>& visit) {
  std::vector<const Node*> waiting = {&root};
  while (!waiting.empty()) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    if (!visit(node)) continue;
    for (std::size_t i = node.children.size(); i-- > 0;) waiting.push_back(&node.children[i]);
  }
}

void read_declarations(std::istream& dump, const std::function<void(Node)>& visit) {
  std::vector<Node> open;  // the last node read, after its ancestors below the top
  const auto close_down_to = [&](std::size_t depth) {
    while (open.size() > depth) {
      Node node = std::move(open.back());
      open.pop_back();
      if (open.empty()) {
        visit(std::move(node));
      } else if (open.back().kind != "InitListExpr" || !is_plain_constant(node)) {
        open.back().children.push_back(std::move(node));
      }
    }
  };
  int line = 0;
  for (std::string text; std::getline(dump, text);) {
    // Each level is indented by two characters of tree drawing.
    const std::size_t indent = text.find_first_not_of("|`- ");
    if (indent == 0 || indent == npos) continue;
    close_down_to(indent / 2 - 1);
    open.push_back(parse_node(std::string_view(text).substr(indent), line));
  }
  close_down_to(0);
}

}  // namespace dicemill
