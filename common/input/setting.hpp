#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/error.hpp"

namespace dicemill {

/// One value of a job, from its file or from the command line. It knows where it was written, so
/// that both go through the same checks. What reads it throws an InputError that starts there.
struct Setting {
  enum class Kind : std::uint8_t {
    table,
    list,
    number,
    string,
    /// Typed on the command line: a number or a string, whichever is asked for.
    word,
    /// A boolean, a date or a time.
    other,
  };

  Kind kind = Kind::table;
  /// "job.toml:3". Empty for the command line.
  std::string place;
  /// For messages: "sampler.seed", "--set sampler.seed" or "--seed".
  std::string name;
  /// Under which its table holds it.
  std::string key;
  /// Of anything but a table or a list. Numbers are spelled so that they read back exactly.
  std::string text;
  /// Of a table or a list, in the order in which they were written.
  std::vector<Setting> items;
  /// It was written with a point or an exponent, which `text` may have lost.
  bool is_real = false;

  /// "job.toml:3: sampler.seed", or "--seed".
  [[nodiscard]] std::string label() const;
  /// The value for a message: "3", "'three'", "a list of 2".
  [[nodiscard]] std::string shown() const;

  /// The message continues the sentence that the label starts.
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) const {
    throw InputError("{} {}", label(), fmt::format(message, std::forward<Args>(args)...));
  }

  /// Null if this table has no such key.
  [[nodiscard]] const Setting* find(std::string_view wanted) const;
  [[nodiscard]] Setting* find(std::string_view wanted);
  [[nodiscard]] const Setting& at(std::string_view wanted, std::string_view example) const;
  [[nodiscard]] std::vector<std::string> keys() const;

  void expect(Kind wanted, std::string_view example) const;
  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] const std::string& one_of(const std::vector<std::string>& choices) const;
  [[nodiscard]] bool boolean() const;
  /// A program and its arguments.
  [[nodiscard]] std::vector<std::string> command() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] double number_or_infinity() const;
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] double positive_seconds() const;
};

/// "did you mean 'x'?" if one of `known` is near `word`, and else a list of them.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace dicemill
