#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dicemill::random_models {

/// Random choices from the engine's raw output, since distributions differ between libraries.
class Choices {
 public:
  explicit Choices(std::uint64_t seed) : engine_(seed) {}

  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  bool percent(int chance) { return below(100) < chance; }

  template <typename List>
  auto among(const List& list) {
    return std::data(list)[below(std::size(list))];
  }
  int among(std::initializer_list<int> list) { return among<std::initializer_list<int>>(list); }

 private:
  std::mt19937_64 engine_;
};

/// Every array and table has one of these lengths. The rule `index8` gives a number from 0 to 7.
inline constexpr int array_lengths[] = {2, 3, 4, 5, 8, 13, 50, 64, 100, 257, 512, 600};

/// Replaces each key in the text by its value, one key after the other.
std::string substitute(std::string_view text,
                       const std::vector<std::pair<std::string_view, std::string>>& values);

/// Expands patterns into C expressions and one-line statements. In a pattern:
///
///   $name    is one of the rule's alternatives, and has no side effects;
///   $Name    is the same, but may draw random numbers if the pattern itself may;
///   `a b c`  is one of these words.
///
/// C leaves the order of most operands open, so a pattern has at most one draw or $Name between two
/// sequence points. The main rules promise a range, which keeps every value finite:
///
///   real       is from -2 to 2, as is every real variable;
///   wide       is a real number of moderate size;
///   extreme    is any double, or NaN;
///   whole      is any integer of any type;
///   counter    is an integer that is not negative;
///   condition  is 0 or 1.
///
/// No real or whole is a constant, since Dicemill refuses an overflow that the compiler can see.
class Grammar {
 public:
  /// Starts with a random subset of the alternatives that need only the variables that every
  /// function has: r0, r1, r2, w0, w1, sum and hash.
  explicit Grammar(Choices& choices);

  void add(const std::string& rule, std::string alternative);
  void add_all(const std::string& rule, std::initializer_list<const char*> alternatives);

  /// At the end of a C scope, `forget_since` takes back what was added since its `mark`.
  [[nodiscard]] std::size_t mark() const { return added_.size(); }
  void forget_since(std::size_t mark);

  std::string expand(std::string_view pattern, bool may_draw = true, int depth = 0);

 private:
  void add_some(const std::string& rule, std::initializer_list<const char*> alternatives);
  void add_reals();
  void add_math();
  void add_wholes();
  void add_conditions();
  void add_indices();
  void add_statements();

  bool is_usable(std::string_view alternative, bool may_draw);
  std::string expand_rule(std::string rule, bool may_draw, int depth);

  Choices& choices_;
  std::map<std::string, std::vector<std::string>> rules_;
  /// The rule of each alternative, oldest first.
  std::vector<std::string> added_;
};

/// The definitions of the small functions that the grammar calls in this source.
std::string support_for(std::string_view source);

}  // namespace dicemill::random_models
