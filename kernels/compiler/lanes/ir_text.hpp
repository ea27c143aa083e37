#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/compiler/lanes/function.hpp"

// The parts of LLVM's textual IR, as clang 14 and later print it. What is not understood is an
// Obstacle, so a newer clang can cost a model its lanes, but not its results.

namespace dicemill::lanes {

/// The words and signs of one instruction or definition.
class IrTokens {
 public:
  /// `line` is for Obstacles.
  IrTokens(std::string_view text, int line);

  /// Empty at the end.
  [[nodiscard]] std::string_view peek() const { return next_; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::uint64_t take_number();
  /// Skips words such as `nsw` and `range(i32 0, 9)`, up to a type or a value. Returns the
  /// alignment that they state, or 1.
  std::uint64_t skip_attributes();
  /// From the next token on.
  [[nodiscard]] std::string_view rest() const {
    return {next_.data(), text_.data() + text_.size()};
  }

  [[nodiscard]] int line() const { return line_; }
  [[noreturn]] void refuse() const;

 private:
  std::string_view text_, next_;
  int line_;
};

/// A type as it lies in memory.
struct IrType {
  /// No bits for an array or a struct.
  Type scalar = {};
  std::uint64_t size = 0, alignment = 1;
  /// A struct's members, or an array's one element.
  std::vector<IrType> parts = {};
  /// Of a struct's members.
  std::vector<std::uint64_t> offsets = {};
};

/// Finds the definitions in a module's text, which must outlive it.
class IrModule {
 public:
  explicit IrModule(std::string_view text);

  /// The labels and instructions of the function `name`.
  [[nodiscard]] std::vector<std::string_view> body(std::string_view name) const;
  /// What follows "NAME = " for a global, a type or metadata; empty for a function.
  [[nodiscard]] std::string_view definition(std::string_view name) const;
  [[nodiscard]] const std::string& type_definitions() const { return type_definitions_; }

  IrType take_type(IrTokens& tokens) const;

  /// The line of the model that an instruction came from, or 0.
  [[nodiscard]] int line_of(std::string_view instruction) const;

 private:
  IrType take_struct(IrTokens& tokens, bool is_packed) const;

  std::string_view text_;
  std::map<std::string_view, std::string_view> definitions_;
  std::string type_definitions_;
};

}  // namespace dicemill::lanes
