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

/// A text that changes whenever another clang would be run. It is found without starting one.
std::string clang_identity();

/// A clang process (or $DICEMILL_CLANG) that runs beside us until `finish`. Clang takes longer to
/// load than to read a small model, so it pays to start one before its input is ready.
class Clang {
 public:
  /// It can read the descriptor `side` as the file `side_file`. Given an `output` descriptor, it
  /// prints there and not to `output()`.
  explicit Clang(std::vector<std::string> arguments, int side = -1, int output = -1);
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
  Descriptor input_;
  Capture output_, messages_;
  std::optional<Child> child_;
};

}  // namespace dicemill
