#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/process.hpp"

namespace dicemill {

/// Clang has refused its input. Trying again would not help.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// Sets what runs unless $DICEMILL_CLANG is set. Call it before any thread compiles.
void set_default_clang(std::string program);

/// Whether the compiler is the clang inside Zig, which cannot start the lld that is also in there.
bool is_clang_in_zig();

/// A text that changes whenever another clang would be run. It is found without starting one.
std::string clang_identity();

/// A clang process (or $DICEMILL_CLANG) that runs beside us until `finish`. Clang takes longer to
/// load than to read a small model, so it pays to start one before its input is ready.
class Clang {
 public:
  /// For Zig's linker, which takes lld's own arguments.
  struct Lld {};
  Clang(Lld, const Words& arguments, int side);

  /// It can read the descriptor `side` as the file `side_file`. Given an `output` descriptor, it
  /// prints there and not to `output()`.
  explicit Clang(const Words& arguments, int side = -1, int output = -1);
  static constexpr const char* side_file = "/proc/self/fd/3";

  /// Gives it the whole of its standard input.
  Clang& feed(std::string_view input);

  /// The messages of a run that failed. Throws an Error if it was killed.
  std::optional<std::string> finish();
  /// Throws a CompileError if the run failed.
  void finish_or_throw();
  [[nodiscard]] const Capture& output() const { return output_; }
  [[nodiscard]] const Capture& messages() const { return messages_; }

 private:
  void start(Words command, int side, int output);

  Descriptor input_;
  Capture output_, messages_;
  std::optional<Child> child_;
};

}  // namespace dicemill
