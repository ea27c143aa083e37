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

/// A run of clang (or of $DICEMILL_CLANG) that goes on beside us until `finish`.
class Clang {
 public:
  /// `input` is its standard input, and `side_input` the file `side_file`.
  explicit Clang(std::vector<std::string> arguments, std::string_view input = {},
                 std::string_view side_input = {});
  static constexpr const char* side_file = "/proc/self/fd/3";

  /// The messages of a run that failed. Throws an Error if it was killed.
  std::optional<std::string> finish();
  /// Throws a CompileError if the run failed.
  void finish_or_throw();
  [[nodiscard]] const Capture& output() const { return output_; }
  [[nodiscard]] const Capture& messages() const { return messages_; }

 private:
  Capture output_, messages_;
  std::optional<Child> child_;
};

}  // namespace dicemill
