#pragma once

#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>

#include "common/base/error.hpp"
#include "common/base/os/files.hpp"
#include "common/base/text.hpp"
#include "common/protocol/token.hpp"

// What the library's entries share.

namespace dicemill {

inline void say(const std::string& text) { std::cerr << printable(text, true) << '\n'; }

/// The farm that an option names, or else DICEMILL_FARM; nothing if that is empty.
inline std::optional<Token> named_farm(const std::optional<std::string>& option) {
  constexpr std::size_t largest_file = 1U << 20U;
  const char* inherited = std::getenv("DICEMILL_FARM");
  const std::string text = option.value_or(inherited != nullptr ? inherited : "");
  if (text.empty()) return std::nullopt;
  return parse_token(text.starts_with('@') ? read_file(text.substr(1), largest_file) : text);
}

/// From RunOptions or TaskOptions. Nothing stands for a private farm.
std::optional<Token> farm_of(const auto& options) {
  auto token = named_farm(options.farm);
  if (token && (options.threads != 0 || !options.device.empty())) {
    throw InputError(
        R"(`threads` and `device` are for a private farm; drop them, or set `farm` to "")");
  }
  return token;
}

}  // namespace dicemill
