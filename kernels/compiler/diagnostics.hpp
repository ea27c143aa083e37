#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dicemill/model.hpp"
#include "kernels/compiler/flat_source.hpp"

namespace dicemill {

struct Diagnostic {
  Origin where;
  std::string text;
};

/// The first error among clang's messages.
std::optional<Diagnostic> first_error(std::string_view messages);

/// Clang's words, without the names that we gave things, and with the next step where we know it.
std::string in_users_terms(const Model& model, std::string_view clang_text);

/// Clang's words about a rewritten model, with its names as the user spelt them.
std::string without_prefixes(const std::string& clang_text);

/// "slab.c:12", or where the expression was written.
std::string place_of(const Model& model, const Origin& origin);

}  // namespace dicemill
