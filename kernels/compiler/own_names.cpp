#include "kernels/compiler/own_names.hpp"

#include <cctype>
#include <vector>

#include "kernels/compiler/tokens.hpp"

namespace dicemill {
namespace {

/// The tokens outside all brackets and initialisers. An opening bracket stands for its whole group.
std::vector<std::string_view> outer_tokens(std::string_view text) {
  std::vector<std::string_view> tokens;
  int depth = 0;
  bool in_initialiser = false;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    text.remove_prefix(token.size());
    if (depth == 0 && std::isspace(static_cast<unsigned char>(token[0])) == 0) {
      if (token == "=" || token == "," || token == ";") in_initialiser = token == "=";
      if (!in_initialiser) tokens.push_back(token);
    }
    if (token == "(" || token == "[" || token == "{") ++depth;
    if (token == ")" || token == "]" || token == "}") --depth;
  }
  return tokens;
}

}  // namespace

OwnNames find_own_names(std::string_view text) {
  const std::vector<std::string_view> tokens = outer_tokens(text);
  OwnNames names;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1];
    if (before == "struct" || before == "union" || before == "enum") continue;
    if (tokens[i + 1] != "(") {
      names.others.emplace(tokens[i]);
    } else if (i + 2 < tokens.size() && tokens[i + 2] == "{") {
      names.functions.emplace(tokens[i]);
    }
  }
  return names;
}

}  // namespace dicemill
