#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace dicemill {

/// A failure whose message is for the user: it names the cause and the next step. Exit status 1.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

/// The user gave us something that we cannot use. Exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Throws an Error that reads "cannot <action>: <what errno says>".
[[noreturn]] void throw_errno(std::string_view action);

}  // namespace dicemill
